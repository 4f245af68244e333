"""A model that was trained on precomputed features, captioning from more of them."""

from collections.abc import Generator, Mapping, Sequence
from pathlib import Path

from clipsay.captioning.inputs import StrPath, file_clip
from clipsay.captioning.model import Model, Video
from clipsay.captioning.results import Caption, Failure, Results
from clipsay.datasets import Clip
from clipsay.errors import DatasetError, UsageError
from clipsay.features.extractor import Features
from clipsay.features.pipeline import Watch
from clipsay.features.precomputed import Precomputed
from clipsay.graphs import Engine
from clipsay.runtime.config import Style
from clipsay.runtime.folder import ModelFolder
from clipsay.storage import cache_key


class PrecomputedModel(Model):
    """An input only names a clip in the features' files: no video is opened."""

    def __init__(
        self, folder: ModelFolder, engine: Engine, beam: int | None, files: Mapping[str, StrPath]
    ) -> None:
        super().__init__(folder, engine, False, beam)
        paths = {stream: Path(path) for stream, path in files.items()}
        self._store = Precomputed(paths, folder.config.recipe.frames)
        self.signature = cache_key(self.signature, *map(_stamp, paths.values()))

    def caption(
        self,
        video: Video,
        *,
        start: float | None = None,
        end: float | None = None,
        brief: bool = False,
        detail: bool = False,
        fps: float = 30,
    ) -> Caption:
        self.style(brief, detail)
        if not isinstance(video, str | Path):
            raise UsageError("a model of precomputed features takes a clip's name, not frames")
        return self._look_up(file_clip(video, start, end))

    def caption_each(
        self,
        inputs: Sequence[Clip | Failure],
        *,
        style: Style = "default",
        shots: bool | None = None,
        ray: str | None = None,
        watch: Watch = lambda share: None,
    ) -> Generator[Results, None, None]:
        if shots or ray:
            raise UsageError("--features: shots, subtitles and --ray need the videos themselves")
        for item in inputs:
            yield iter([item if isinstance(item, Failure) else self._attempt(item)])

    def _attempt(self, clip: Clip) -> Caption | Failure:
        try:
            return self._look_up(clip)
        except DatasetError as error:
            return Failure.of(clip, error)

    def _look_up(self, clip: Clip) -> Caption:
        if faults := self._store.faults([clip], self.folder.config.widths):
            raise DatasetError("; ".join(faults))
        # Features do not say how long their clip is, so its span is empty unless its row does.
        start = clip.start or 0.0
        return self.describe([(clip, Features(start, clip.end or start, self._store[clip]))])[0]


def _stamp(path: Path) -> str:
    """Changes with the features, so that saved captions of older ones are not taken as finished."""
    files = [path, *sorted(path.rglob("*"))]
    return repr([(str(file), file.stat().st_mtime_ns) for file in files if file.is_file()])
