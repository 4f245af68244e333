"""A trained model, ready to caption."""

import os
import weakref
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path

import clipsay
from clipsay.captioning.cache import CaptionCache
from clipsay.captioning.inputs import Paths, StrPath, expand, file_clip
from clipsay.captioning.merging import merged
from clipsay.captioning.results import Caption, Failure, Results
from clipsay.captioning.writer import BeamWriter
from clipsay.datasets import Clip
from clipsay.errors import VideoError
from clipsay.features.extractor import Features
from clipsay.features.pipeline import Pipeline, Watch
from clipsay.graphs import Array, Engine
from clipsay.runtime.folder import BUNDLED, ModelFolder
from clipsay.storage import cache_key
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
        footage = sample_arrays(video, self.folder.config.recipe.samplings, fps)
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
    ) -> Results:
        """Of videos, folders and datasets, in order, each as soon as it is done.

        With `shots`, a video gives a caption for each shot; by default, one over a minute does.
        """
        inputs = expand(paths, videos, start, end)
        return chain.from_iterable(self.caption_each(inputs, brief=brief, shots=shots))

    def caption_each(
        self,
        inputs: Sequence[Clip | Failure],
        *,
        brief: bool = False,
        shots: bool | None = None,
        watch: Watch = lambda share: None,
    ) -> Generator[Results, None, None]:
        """For each input in turn, its results."""
        clips = [item for item in inputs if isinstance(item, Clip)]
        with closing(self.pipeline.parts(clips, shots, watch)) as parts:
            for item in inputs:
                if isinstance(item, Failure):
                    yield iter([item])
                else:
                    yield merged(self._result(item, part, brief) for part in next(parts))

    def describe(self, clip: Clip, features: Features, brief: bool = False) -> Caption:
        def write() -> Caption:
            return self._writer.write(features, brief)

        caption = self._captions.get(features, brief, write) if self._captions else write()
        caption = replace(caption, warning=features.warning, is_shot=features.is_shot)
        return replace(caption, video=_name(clip), id=clip.id or None)

    @cached_property
    def _writer(self) -> BeamWriter:
        return BeamWriter(self.folder, self.engine, self._beam)

    def _result(self, clip: Clip, part: Features | VideoError, brief: bool) -> Caption | Failure:
        if isinstance(part, VideoError):
            return Failure(_name(clip), str(part), clip.id or None)
        return self.describe(clip, part, brief)


def load_model(
    folder: StrPath | None = None,
    *,
    device: str = "cpu",
    precision: str | None = None,
    cache: bool = True,
    beam: int | None = None,
) -> Model:
    """The bundled model, or the one that `clipsay train` left in `folder`.

    `precision` is that of the backbones: "int8" (the default on a CPU) or "float32".
    With `cache`, a video that was seen before is not decoded again.
    `beam` overrides the width of the model's search.
    """
    engine = Engine.choose(device, precision)
    return Model(ModelFolder.open(BUNDLED if folder is None else Path(folder)), engine, cache, beam)


def _name(clip: Clip) -> str | None:
    return None if clip.video is None else str(clip.video)
