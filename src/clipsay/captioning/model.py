"""A trained model, ready to caption."""

import os
import weakref
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

import clipsay
from clipsay.captioning.cache import CaptionCache
from clipsay.captioning.checking import check_clips, read_claims
from clipsay.captioning.grounded import GroundedWriter
from clipsay.captioning.inputs import Paths, StrPath, expand, file_clip
from clipsay.captioning.merging import merged
from clipsay.captioning.results import Caption, Failure, Hit, Results
from clipsay.captioning.writer import BeamWriter
from clipsay.datasets import Clip
from clipsay.errors import ModelError, VideoError
from clipsay.features.extractor import Features
from clipsay.features.pipeline import Pipeline, Watch
from clipsay.features.precomputed import require_streams
from clipsay.graphs import Array, Engine
from clipsay.runtime.config import GroundedSettings
from clipsay.runtime.folder import BUNDLED, ModelFolder
from clipsay.storage import cache_key
from clipsay.text.sentences import is_english
from clipsay.video import sample_arrays

Video = StrPath | Array | Sequence[Array]


class Model:
    def __init__(self, folder: ModelFolder, engine: Engine, cache: bool, beam: int | None) -> None:
        self.folder, self.engine, self._beam = folder, engine, beam
        self.pipeline = Pipeline(folder.config.recipe, engine, cache)
        # All that a caption depends on, besides the footage and `brief`.
        self.signature = cache_key(clipsay.__version__, folder.digest, engine.precision, str(beam))
        self._captions = CaptionCache(self.signature) if cache else None
        weakref.finalize(self, self.pipeline.close)

    def caption(
        self,
        video: Video,
        *,
        start: float | None = None,
        end: float | None = None,
        brief: bool = False,
        fps: float = 30,
    ) -> Caption:
        """Of a file, or of RGB frames (height, width, 3) that were shown at `fps`."""
        if isinstance(video, str | os.PathLike):
            clip = file_clip(video, start, end)
            return self.describe(clip, self.pipeline.features(clip), brief)
        footage = sample_arrays(video, self.folder.config.recipe.samplings, fps, start, end)
        return self.describe(Clip(""), self.pipeline.extractor(footage), brief)

    def caption_all(
        self,
        paths: Paths,
        *,
        brief: bool = False,
        shots: bool | None = None,
        start: float | None = None,
        end: float | None = None,
        videos: Path | None = None,
        ray: str | None = None,
    ) -> Results:
        """Of videos, folders and datasets, in order, each as soon as it is done.

        With `shots`, a video gives a caption for each shot; by default, one over a minute does.
        `ray` is the address of a Ray cluster to do the work, or "local".
        """
        inputs = expand(paths, videos, start, end)
        return chain.from_iterable(self.caption_each(inputs, brief=brief, shots=shots, ray=ray))

    def caption_each(
        self,
        inputs: Sequence[Clip | Failure],
        *,
        brief: bool = False,
        shots: bool | None = None,
        ray: str | None = None,
        watch: Watch = lambda share: None,
    ) -> Generator[Results, None, None]:
        """For each input in turn, its results."""
        clips = [item for item in inputs if isinstance(item, Clip)]
        if ray is None:
            each = self._caption_here(clips, brief, shots, watch)
        else:
            from clipsay.cluster.captioning import caption_on

            each = caption_on(ray, self, clips, brief, shots)
        with closing(each):
            for item in inputs:
                yield iter([item]) if isinstance(item, Failure) else next(each)

    @property
    def can_check(self) -> bool:
        """Only the default preset, trained on English, measures support."""
        config = self.folder.config
        return isinstance(config.network, GroundedSettings) and is_english(config.words)

    def check(
        self,
        video: Video,
        caption: str | Caption,
        *,
        start: float | None = None,
        end: float | None = None,
        fps: float = 30,
    ) -> Caption:
        """Anyone's `caption`, with the support that a file or RGB frames give to each word."""
        judge = self._judge
        said = [judge.claim(str(caption))]
        if isinstance(video, str | os.PathLike):
            with closing(self.pipeline.parts([file_clip(video, start, end)], None)) as each:
                return replace(judge.check(next(each), said)[0], video=os.fspath(video))
        footage = sample_arrays(video, self.folder.config.recipe.samplings, fps, start, end)
        return judge.check([self.pipeline.extractor(footage)], said)[0]

    def check_all(self, dataset: StrPath | Sequence[Clip]) -> Results:
        """Each caption of each of a dataset's clips, in order."""
        clips = read_claims(Path(dataset)) if isinstance(dataset, str | os.PathLike) else dataset
        return check_clips(clips, self.pipeline, self._judge)

    def search(
        self, text: str, paths: Paths, *, top: int = 10, videos: Path | None = None
    ) -> list[Hit | Failure]:
        """The shots that best match `text`, best first, and then the inputs that failed."""
        from clipsay.search.ranking import search

        return search(self, text, expand(paths, videos), top)

    def reloader(self) -> Callable[[], "Model"]:
        """Can be sent to another machine, to load the same model there."""
        path = None if self.folder.path == BUNDLED else self.folder.path.absolute()
        cache = self._captions is not None
        return partial(_reload, path, self.engine, cache, self._beam, self.signature)

    def describe(self, clip: Clip, features: Features, brief: bool = False) -> Caption:
        def write() -> Caption:
            return self._writer.write(features, brief)

        caption = self._captions.get(features, brief, write) if self._captions else write()
        caption = replace(caption, warning=features.warning, is_shot=features.is_shot)
        return replace(caption, video=_name(clip), id=clip.id or None)

    @cached_property
    def _writer(self) -> BeamWriter | GroundedWriter:
        if isinstance(self.folder.config.network, GroundedSettings):
            return GroundedWriter(self.folder, self.engine, self._beam)
        return BeamWriter(self.folder, self.engine, self._beam)

    @property
    def _judge(self) -> GroundedWriter:
        if not (self.can_check and isinstance(self._writer, GroundedWriter)):
            cause = "cannot measure support; only the default preset, trained on English, can"
            raise ModelError(f"{self.folder.path}: {cause}")
        return self._writer

    def _caption_here(
        self, clips: Sequence[Clip], brief: bool, shots: bool | None, watch: Watch
    ) -> Generator[Results, None, None]:
        with closing(self.pipeline.parts(clips, shots, watch)) as each:
            for clip, parts in zip(clips, each, strict=True):
                yield merged(map(partial(self._result, clip, brief=brief), parts))

    def _result(self, clip: Clip, part: Features | VideoError, brief: bool) -> Caption | Failure:
        if isinstance(part, VideoError):
            return Failure.of(clip, part)
        return self.describe(clip, part, brief)


def load_model(
    folder: StrPath | None = None,
    *,
    device: str = "cpu",
    precision: str | None = None,
    cache: bool = True,
    beam: int | None = None,
    features: Mapping[str, StrPath] | None = None,
) -> Model:
    """The bundled model, or the one that `clipsay train` left in `folder`.

    `precision` is that of the backbones: "int8" (the default on a CPU) or "float32".
    With `cache`, a video that was seen before is not decoded again.
    `beam` overrides the width of the search.
    `features` has a file for each stream of a model that was trained on precomputed ones.
    """
    engine = Engine.choose(device, precision)
    opened = ModelFolder.open(BUNDLED if folder is None else Path(folder))
    require_streams(opened, features or ())
    if features:
        from clipsay.captioning.precomputed import PrecomputedModel

        return PrecomputedModel(opened, engine, beam, features)
    return Model(opened, engine, cache, beam)


def _reload(
    path: Path | None, engine: Engine, cache: bool, beam: int | None, signature: str
) -> Model:
    model = Model(ModelFolder.open(path or BUNDLED), engine, cache, beam)
    if model.signature != signature:
        raise ModelError(f"{model.folder.path}: a worker has another version of it, or of clipsay")
    return model


def _name(clip: Clip) -> str | None:
    return None if clip.video is None else str(clip.video)
