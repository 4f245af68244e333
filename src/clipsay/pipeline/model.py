"""A trained model, ready to caption, check, tag and search."""

import os
import weakref
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from pkgutil import resolve_name

import clipsay
from clipsay.arguments import checked
from clipsay.arrays import Array
from clipsay.backbones.graphs import Engine
from clipsay.backbones.recipe import Recipe
from clipsay.checking.checker import RECIPE, VlmChecker
from clipsay.checking.clips import ClipChecker
from clipsay.checking.tagging import read_labels, tag_clips
from clipsay.cluster.captioning import caption_on
from clipsay.cluster.mapping import Worker
from clipsay.datasets import Clip
from clipsay.errors import ModelError, UsageError
from clipsay.features.extractor import Features
from clipsay.features.precomputed import PrecomputedSource
from clipsay.features.reader import FeatureReader, FeatureSource, Watch
from clipsay.inputs import (
    Globs,
    Paths,
    StrPath,
    VideoFile,
    expand,
    file_clip,
    is_video_file,
    on_disk,
    read_claims,
)
from clipsay.models.base import Captioner
from clipsay.models.config import Style
from clipsay.models.folder import BUNDLED, ModelFolder
from clipsay.pipeline.cache import CaptionCache
from clipsay.pipeline.captioning import Options, Span, caption_clips
from clipsay.pipeline.splitting import split
from clipsay.results import Caption, Failure, Hit, Results, Tag
from clipsay.search.confirming import PATIENCE, confirmed
from clipsay.search.index import Index
from clipsay.search.ranking import check_query, ranked
from clipsay.search.space import Space
from clipsay.storage import cache_key

Video = VideoFile | Array | Sequence[Array]
_Captioning = Worker[list[Caption | Failure]]


class Model:
    def __init__(
        self,
        folder: ModelFolder,
        engine: Engine,
        cache: bool,
        beam: int | None,
        precomputed: PrecomputedSource | None = None,
    ) -> None:
        self.folder, self.engine, self._beam, self._cache = folder, engine, beam, cache
        captioner_class = resolve_name(folder.config.network.captioner_class)
        self.captioner: Captioner = captioner_class(folder, engine, beam)
        self.reader = FeatureReader(folder.config.recipe, engine, cache, self.captioner.preload)
        self._readers = {folder.config.recipe.model_dump_json(): self.reader}
        self._source: FeatureSource = precomputed or self.reader
        # All that captions depend on, besides the footage, the options and our code. Journals
        # store it, so its first part stays the same in every version.
        self.signature = cache_key("0.1.0", folder.digest, engine.precision, str(beam))
        if precomputed:
            self.signature = cache_key(self.signature, precomputed.stamp)
        self._captions = None
        if not precomputed and (known := self.reader.cache):
            self._captions = CaptionCache(folder, self.signature, known.maker, engine.device)
        weakref.finalize(self, _close_all, self._readers)

    @checked
    def caption(
        self,
        video: Video,
        *,
        start: float | None = None,
        end: float | None = None,
        brief: bool = False,
        detail: bool = False,
        prefix: str = "",
        fps: float = 30,
    ) -> Caption:
        """Of a path, bytes, an open file, or RGB frames (height, width, 3) shown at `fps`."""
        style = self.options(brief=brief, detail=detail).style
        if is_video_file(video):
            with on_disk(video) as (path, name):
                features = self._source.features(file_clip(path, start, end))
        else:
            features, name = self._source.of_frames(video, fps, start, end), None
        [said] = self.describe([(Clip(""), features)], style)
        return replace(said, video=name, caption=prefix + said.caption)

    @checked
    def caption_all(
        self,
        paths: Paths,
        *,
        brief: bool = False,
        detail: bool = False,
        shots: bool | None = None,
        merge: bool = True,
        prefix: str = "",
        start: float | None = None,
        end: float | None = None,
        videos: StrPath | None = None,
        exclude: Globs = (),
        ray: str | None = None,
    ) -> Results:
        """Of videos, folders and datasets, in order, each as soon as it is done.

        With `shots`, a video gives a caption for each shot; by default, one over a minute does.
        Without `merge`, neighbouring shots that say the same stay apart.
        `prefix` is put before each caption. `exclude` has globs of files and folders to leave out.
        `ray` is the address of a Ray cluster to do the work, or "local".
        """
        options = self.options(brief=brief, detail=detail, shots=shots, merge=merge, prefix=prefix)
        inputs = expand(paths, videos, start, end, exclude=exclude)
        return chain.from_iterable(self.caption_each(inputs, options=options, ray=ray))

    def caption_each(
        self,
        inputs: Sequence[Clip | Failure],
        *,
        options: Options,
        ray: str | None = None,
        watch: Watch = lambda share: None,
    ) -> Generator[Results, None, None]:
        """For each input in turn, its results."""
        clips = [item for item in inputs if isinstance(item, Clip)]
        if ray is None:
            describe, size = partial(self.describe, style=options.style), self.captioner.batch_size
            each = caption_clips(clips, self._source, describe, size, options, watch)
        else:
            each = caption_on(ray, self._worker_maker(options), clips, self.engine.device)
        with closing(each):
            for item in inputs:
                yield iter([item]) if isinstance(item, Failure) else next(each)

    @checked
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
        clips = self.clip_checker
        said = [clips.checker.claim(str(caption))]
        if not is_video_file(video):
            return clips.check([clips.reader.of_frames(video, fps, start, end)], said)[0]
        with on_disk(video) as (path, name):
            clip = file_clip(path, start, end)
            with closing(clips.reader.parts([clip], None)) as each:
                return replace(clips.check(next(each), said, clip)[0], video=name)

    @checked
    def check_all(self, dataset: StrPath | Sequence[Clip]) -> Results:
        """Each caption of each of a dataset's clips, in order."""
        clips = read_claims(Path(dataset)) if isinstance(dataset, str | os.PathLike) else dataset
        return self.clip_checker.check_all(clips)

    @checked
    def tag(
        self,
        paths: Paths,
        labels: str | Sequence[str],
        *,
        start: float | None = None,
        end: float | None = None,
        videos: StrPath | None = None,
        exclude: Globs = (),
    ) -> Iterator[Tag | Failure]:
        """For each video and label, its support and the spans that show it."""
        claims = read_labels(labels)
        inputs = expand(paths, videos, start, end, exclude=exclude)
        return tag_clips(inputs, claims, self.clip_checker)

    split = split

    @checked
    def search(
        self,
        text: str,
        paths: Paths,
        *,
        top: int = 10,
        per_video: int | None = None,
        videos: StrPath | None = None,
        exclude: Globs = (),
    ) -> list[Hit | Failure]:
        """The shots that show `text`, best first, and then the inputs that failed."""
        per_video, recipe = top if per_video is None else per_video, self.folder.config.recipe
        check_query(text, min(top, per_video))
        # Pictures cost ten times what the frames' vectors do, so they wait for the hits.
        quick = self._reader(recipe.model_copy(update={"pictures": None}))
        index = Index(Space(self.folder, self.engine), quick)
        inputs = expand(paths, videos, exclude=exclude)
        matches, failures = ranked(index, text, inputs, top * PATIENCE)
        hits = confirmed(text, matches, self.clip_checker, self._caption_spans, top, per_video)
        return [*hits, *failures]

    def close(self) -> None:
        """Ends the decoders, and so any job that is under way. They start again when needed."""
        _close_all(self._readers)

    def describe(self, spans: Sequence[Span], style: Style = "default") -> list[Caption]:
        """A caption for each clip's features, from the cache if it has one."""
        seen, cache = [features for _, features in spans], self._captions
        captions = cache.get(seen, style, self._write) if cache else self._write(seen, style)
        return [_labelled(said, *span) for said, span in zip(captions, spans, strict=True)]

    def options(
        self,
        *,
        brief: bool = False,
        detail: bool = False,
        shots: bool | None = None,
        merge: bool = True,
        prefix: str = "",
    ) -> Options:
        """For `caption_each`. Refuses what this model cannot do."""
        if brief and detail:
            raise UsageError("--brief and --detail: choose one")
        if detail and not self.folder.config.network.writes_detail:
            raise UsageError(f"--detail: {self.folder.path} writes single sentences only")
        style: Style = "brief" if brief else "detail" if detail else "default"
        return Options(style, True if shots is None and not merge else shots, merge, prefix)

    @cached_property
    def clip_checker(self) -> ClipChecker:
        checker = self.captioner.checker or VlmChecker(RECIPE, self.engine)
        return ClipChecker(checker, self._reader(checker.recipe))

    def _write(self, seen: Sequence[Features], style: Style) -> list[Caption]:
        size = self.captioner.batch_size
        batches = (seen[at : at + size] for at in range(0, len(seen), size))
        return [caption for batch in batches for caption in self.captioner.write(batch, style)]

    def _reader(self, recipe: Recipe) -> FeatureReader:
        if (key := recipe.model_dump_json()) not in self._readers:
            self._readers[key] = FeatureReader(recipe, self.engine, self._cache)
        return self._readers[key]

    def _caption_spans(self, clips: Sequence[Clip]) -> list[Caption]:
        return self.describe([(clip, self.reader.features(clip)) for clip in clips])

    def _worker_maker(self, options: Options) -> Callable[[], _Captioning]:
        """Can be sent to another machine, to load the same model there."""
        if self._source is not self.reader:
            raise UsageError("--features: --ray needs the videos themselves")
        path = None if self.folder.path == BUNDLED else self.folder.path.absolute()
        expected = clipsay.__version__, self.signature
        return partial(_worker, path, self.engine, self._cache, self._beam, options, expected)


@checked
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
    opened.require_streams(features or ())
    if not features:
        return Model(opened, engine, cache, beam)
    files, config = {stream: Path(path) for stream, path in features.items()}, opened.config
    source = PrecomputedSource(files, config.recipe.frames, config.widths)
    return Model(opened, engine, cache, beam, source)


def _worker(
    path: Path | None,
    engine: Engine,
    cache: bool,
    beam: int | None,
    options: Options,
    expected: tuple[str, str],
) -> _Captioning:
    model = Model(ModelFolder.open(path or BUNDLED), engine, cache, beam)
    if (clipsay.__version__, model.signature) != expected:
        raise ModelError(f"{model.folder.path}: a worker has another version of it, or of clipsay")
    return lambda clips: map(list, model.caption_each(clips, options=options))


def _close_all(readers: Mapping[str, FeatureReader]) -> None:
    for reader in readers.values():
        reader.close()


def _labelled(said: Caption, clip: Clip, seen: Features) -> Caption:
    video = None if clip.video is None else str(clip.video)
    return replace(
        said, video=video, id=clip.id or None, warning=seen.warning, is_shot=seen.is_shot
    )
