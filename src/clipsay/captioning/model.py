"""A trained model, ready to caption."""

import os
import weakref
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

import clipsay
from clipsay.captioning.batching import Span, in_batches
from clipsay.captioning.cache import CaptionCache
from clipsay.captioning.checking import Checker, check_clips, read_claims
from clipsay.captioning.grounded import GroundedWriter
from clipsay.captioning.inputs import Paths, StrPath, expand, file_clip
from clipsay.captioning.merging import merged
from clipsay.captioning.results import Caption, Failure, Hit, Results, Tag
from clipsay.captioning.writer import BeamWriter
from clipsay.checking.clips import ClipChecker
from clipsay.checking.tagging import read_labels, tag_clips
from clipsay.datasets import Clip
from clipsay.errors import ModelError, UsageError
from clipsay.features.extractor import Features
from clipsay.features.pipeline import Pipeline, Watch
from clipsay.features.precomputed import require_streams
from clipsay.graphs import Array, Engine
from clipsay.models.vlm.drafting import BATCH
from clipsay.models.vlm.model import Vlm
from clipsay.models.vlm.writer import VlmWriter
from clipsay.runtime.config import GroundedSettings, Style, VlmSettings
from clipsay.runtime.folder import BUNDLED, ModelFolder
from clipsay.storage import cache_key
from clipsay.video import sample_arrays

Video = StrPath | Array | Sequence[Array]


class Model:
    def __init__(self, folder: ModelFolder, engine: Engine, cache: bool, beam: int | None) -> None:
        self.folder, self.engine, self._beam = folder, engine, beam
        self._is_vlm = isinstance(folder.config.network, VlmSettings)
        prepare = self._vlm.preload if self._is_vlm else lambda: None
        self.pipeline = Pipeline(folder.config.recipe, engine, cache, prepare)
        # All that a caption depends on, besides the footage and the style.
        self.signature = cache_key(clipsay.__version__, folder.digest, engine.precision, str(beam))
        self._captions = CaptionCache(self.signature) if cache else None
        self._batch = BATCH if self._is_vlm else 1
        self._pipelines = [self.pipeline]
        weakref.finalize(self, _close_all, self._pipelines)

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
        """Of a file, or of RGB frames (height, width, 3) that were shown at `fps`."""
        style = self.style(brief, detail)
        if isinstance(video, str | os.PathLike):
            clip = file_clip(video, start, end)
            return self.describe([(clip, self.pipeline.features(clip))], style)[0]
        footage = sample_arrays(video, self.folder.config.recipe.samplings, fps, start, end)
        return self.describe([(Clip(""), self.pipeline.extractor(footage))], style)[0]

    def caption_all(
        self,
        paths: Paths,
        *,
        brief: bool = False,
        detail: bool = False,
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
        style, inputs = self.style(brief, detail), expand(paths, videos, start, end)
        return chain.from_iterable(self.caption_each(inputs, style=style, shots=shots, ray=ray))

    def caption_each(
        self,
        inputs: Sequence[Clip | Failure],
        *,
        style: Style = "default",
        shots: bool | None = None,
        ray: str | None = None,
        watch: Watch = lambda share: None,
    ) -> Generator[Results, None, None]:
        """For each input in turn, its results."""
        clips = [item for item in inputs if isinstance(item, Clip)]
        if ray is None:
            each = self._caption_here(clips, style, shots, watch)
        else:
            from clipsay.cluster.captioning import caption_on

            each = caption_on(ray, self, clips, style, shots)
        with closing(each):
            for item in inputs:
                yield iter([item]) if isinstance(item, Failure) else next(each)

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
        checker = self.checker
        said, pipeline = [checker.claim(str(caption))], checker.pipeline
        if isinstance(video, str | os.PathLike):
            with closing(pipeline.parts([clip := file_clip(video, start, end)], None)) as each:
                return replace(checker.check(next(each), said, clip)[0], video=os.fspath(video))
        footage = sample_arrays(video, pipeline.extractor.recipe.samplings, fps, start, end)
        return checker.check([pipeline.extractor(footage)], said)[0]

    def check_all(self, dataset: StrPath | Sequence[Clip]) -> Results:
        """Each caption of each of a dataset's clips, in order."""
        clips = read_claims(Path(dataset)) if isinstance(dataset, str | os.PathLike) else dataset
        return check_clips(clips, self.checker)

    def tag(
        self,
        paths: Paths,
        labels: str | Sequence[str],
        *,
        start: float | None = None,
        end: float | None = None,
        videos: Path | None = None,
    ) -> Iterator[Tag | Failure]:
        """For each video and label, its support and the spans that show it."""
        claims = read_labels(labels)
        return tag_clips(expand(paths, videos, start, end), claims, self._clip_checker)

    def search(
        self,
        text: str,
        paths: Paths,
        *,
        top: int = 10,
        per_video: int | None = None,
        videos: Path | None = None,
    ) -> list[Hit | Failure]:
        """The shots that best match `text`, best first, and then the inputs that failed."""
        from clipsay.search.ranking import search

        return search(
            self, text, expand(paths, videos), top, top if per_video is None else per_video
        )

    def close(self) -> None:
        """Ends the decoders, and so any job that is under way. They start again when needed."""
        _close_all(self._pipelines)

    def reloader(self) -> Callable[[], "Model"]:
        """Can be sent to another machine, to load the same model there."""
        path = None if self.folder.path == BUNDLED else self.folder.path.absolute()
        cache = self._captions is not None
        return partial(_reload, path, self.engine, cache, self._beam, self.signature)

    def describe(self, spans: Sequence[Span], style: Style = "default") -> list[Caption]:
        def write(new: Sequence[Features], style: Style) -> list[Caption]:
            batches = (new[at : at + self._batch] for at in range(0, len(new), self._batch))
            return [caption for batch in batches for caption in self._writer.write(batch, style)]

        seen = [features for _, features in spans]
        captions = self._captions.get(seen, style, write) if self._captions else write(seen, style)
        return [
            replace(
                said, video=_name(clip), id=clip.id or None, warning=f.warning, is_shot=f.is_shot
            )
            for said, (clip, f) in zip(captions, spans, strict=True)
        ]

    def style(self, brief: bool, detail: bool) -> Style:
        if brief and detail:
            raise UsageError("--brief and --detail: choose one")
        if detail and not self._is_vlm:
            raise UsageError(f"--detail: {self.folder.path} writes single sentences only")
        return "brief" if brief else "detail" if detail else "default"

    @cached_property
    def checker(self) -> Checker:
        """A grounded model has its own, which has learnt its captions' words."""
        if isinstance(self.folder.config.network, GroundedSettings):
            writer = self._writer
            if isinstance(writer, GroundedWriter) and writer.english:
                return writer
        return self._clip_checker

    @cached_property
    def index_pipeline(self) -> Pipeline:
        """For search. Pictures cost ten times what the vectors do, so they wait for the hits."""
        if not self._is_vlm:
            return self.pipeline
        recipe = self.folder.config.recipe.model_copy(update={"pictures": None})
        self._pipelines.append(Pipeline(recipe, self.engine))
        return self._pipelines[-1]

    @cached_property
    def _clip_checker(self) -> ClipChecker:
        if self._is_vlm:
            return ClipChecker(self._vlm, self.pipeline)
        recipe = ModelFolder.open(BUNDLED).config.recipe
        self._pipelines.append(Pipeline(recipe, self.engine, self._captions is not None))
        return ClipChecker(Vlm(recipe, self.engine), self._pipelines[-1])

    @cached_property
    def _vlm(self) -> Vlm:
        return Vlm(self.folder.config.recipe, self.engine)

    @cached_property
    def _writer(self) -> BeamWriter | GroundedWriter | VlmWriter:
        if self._is_vlm:
            return self._vlm.writer(self.folder, self._beam)
        if isinstance(self.folder.config.network, GroundedSettings):
            return GroundedWriter(self.folder, self.pipeline, self._beam)
        return BeamWriter(self.folder, self.engine, self._beam)

    def _caption_here(
        self, clips: Sequence[Clip], style: Style, shots: bool | None, watch: Watch
    ) -> Generator[Results, None, None]:
        with closing(self.pipeline.parts(clips, shots, watch)) as each:
            describe = partial(self.describe, style=style)
            yield from map(merged, in_batches(clips, each, describe, self._batch))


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


def _close_all(pipelines: Sequence[Pipeline]) -> None:
    for pipeline in pipelines:
        pipeline.close()


def _name(clip: Clip) -> str | None:
    return None if clip.video is None else str(clip.video)
