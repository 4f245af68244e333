"""A trained model, ready to caption."""

import os
import weakref
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from clipsay.captioning.inputs import StrPath, expand, file_clip
from clipsay.captioning.results import Caption, Failure
from clipsay.captioning.writer import BeamWriter
from clipsay.datasets import Clip
from clipsay.errors import VideoError
from clipsay.features.extractor import Features
from clipsay.features.pipeline import Pipeline
from clipsay.graphs import Array, Engine
from clipsay.runtime.folder import BUNDLED, ModelFolder
from clipsay.video import sample_arrays

Video = StrPath | Array | Sequence[Array]


class Model:
    def __init__(self, folder: ModelFolder, engine: Engine, cache: bool, beam: int | None) -> None:
        self.folder, self._engine, self._beam = folder, engine, beam
        self._pipeline = Pipeline(folder.config.recipe, engine, cache)
        weakref.finalize(self, self._pipeline.close)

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
            return self._describe(clip, self._pipeline.features(clip), brief)
        footage = sample_arrays(video, self.folder.config.recipe.samplings, fps)
        return self._describe(Clip(""), self._pipeline.extractor(footage), brief)

    def caption_all(
        self, paths: Iterable[StrPath], *, brief: bool = False, videos: Path | None = None
    ) -> Iterator[Caption | Failure]:
        """Of videos, folders and datasets, in order, each as soon as it is done."""
        return self.caption_clips(list(expand(paths, videos)), brief=brief)

    def caption_clips(
        self, inputs: Sequence[Clip | Failure], *, brief: bool = False
    ) -> Iterator[Caption | Failure]:
        results = self._pipeline.run(item for item in inputs if isinstance(item, Clip))
        for item in inputs:
            if isinstance(item, Failure):
                yield item
                continue
            clip, features = next(results)
            if isinstance(features, VideoError):
                yield Failure(_name(clip), str(features), clip.id or None)
            else:
                yield self._describe(clip, features, brief)

    @cached_property
    def _writer(self) -> BeamWriter:
        return BeamWriter(self.folder, self._engine, self._beam)

    def _describe(self, clip: Clip, features: Features, brief: bool) -> Caption:
        caption = self._writer.write(features, brief)
        return replace(caption, video=_name(clip), id=clip.id or None, warning=features.warning)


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
