"""Clips to features, whole or shot by shot, with the decoder working ahead of the backbones."""

import math
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice, tee
from typing import NamedTuple, Protocol

from clipsay.arrays import Array
from clipsay.backbones.graphs import Engine
from clipsay.backbones.recipe import Recipe
from clipsay.caching import FileVersion
from clipsay.datasets import Clip
from clipsay.errors import ClipsayError, VideoError
from clipsay.features.cache import FeatureCache, shot_key, video_of
from clipsay.features.extractor import Extractor, Features
from clipsay.features.prefetch import prefetch
from clipsay.video import Decoder, Footage, sample_arrays

LONG = 60.0  # Seconds. One sentence for more than this must be asked for.
_AHEAD = 4  # Two clips and their ends: one for the backbones, and one for the decoder.

Parts = Iterator[Features | ClipsayError]
Watch = Callable[[float], None]  # Is told what share of the current clip is done.


def readable(part: Features | ClipsayError) -> Features:
    if isinstance(part, ClipsayError):
        raise part
    return part


class FeatureSource(Protocol):
    """Where a model's features come from: videos, or files that were computed elsewhere."""

    def features(self, clip: Clip) -> Features: ...

    def of_frames(
        self, frames: Array | Sequence[Array], fps: float, start: float | None, end: float | None
    ) -> Features: ...

    def parts(
        self, clips: Sequence[Clip], shots: bool | None, watch: Watch
    ) -> Generator[Parts, None, None]: ...


class _Part(NamedTuple):
    """A clip or one of its shots, on its way to the backbones."""

    key: str | None  # None if it is not to be cached.
    features: Callable[[], Features]
    share: float | None = None  # Of a shot: how much of the clip is done at its end.


class FeatureReader:
    def __init__(
        self,
        recipe: Recipe,
        engine: Engine,
        cache: bool = True,
        prepare: Callable[[], None] = lambda: None,
        keep: bool = False,
    ) -> None:
        """`prepare` is called when a clip must be decoded, to load what will read its features.

        `keep` is as for `FeatureCache`.
        """
        self._prepare = prepare
        self.extractor = Extractor(recipe, engine)
        self.cache = FeatureCache(recipe, engine, keep) if cache else None
        self._samplings = recipe.samplings
        self._decoder = Decoder()

    def features(self, clip: Clip) -> Features:
        [part] = self._read(clip, shots=False, coming=())
        return part.features()

    def of_frames(
        self, frames: Array | Sequence[Array], fps: float, start: float | None, end: float | None
    ) -> Features:
        return self.extractor(sample_arrays(frames, self._samplings, fps, start, end))

    def run(self, clips: Iterable[Clip]) -> Iterator[tuple[Clip, Features | ClipsayError]]:
        """Whole clips, in order. One that cannot be read gives its error, and the rest go on."""
        clips = list(clips)
        for clip, [result] in zip(clips, self.parts(clips, shots=False), strict=True):
            yield clip, result

    def parts(
        self, clips: Sequence[Clip], shots: bool | None, watch: Watch = lambda share: None
    ) -> Generator[Parts, None, None]:
        """For each clip in order, its parts as they are done; an error is the last of them.

        If `shots` is None, long videos are split. A dataset's row never is. A span that comes
        again, as in a file with a row for each caption, is read once.
        """
        spans = [(clip.video or clip.id, clip.start, clip.end, not clip.id) for clip in clips]
        uses, kept = Counter(spans), dict[object, Parts]()
        distinct = list(dict(zip(spans, clips, strict=True)).values())
        with closing(prefetch(self._read_all(distinct, shots), _AHEAD)) as reading:
            for span in spans:
                parts = kept.pop(span, self._extract_all(iter(reading.__next__, None), watch))
                uses[span] -= 1
                if uses[span]:
                    parts, kept[span] = tee(parts)
                yield parts
                deque(parts, maxlen=0)  # Whatever the caller left is not the next clip's.

    def close(self) -> None:
        self._decoder.close()

    def _read_all(
        self, clips: Sequence[Clip], shots: bool | None
    ) -> Generator[_Part | VideoError | None, None, None]:
        """None marks the end of each clip."""
        coming: deque[_Part] = deque(maxlen=_AHEAD)  # Read, but perhaps not yet in the cache.
        for clip in clips:
            try:
                for part in self._read(clip, False if clip.id else shots, coming):
                    coming.append(part)
                    yield part
            except VideoError as error:
                yield error
            yield None

    def _read(self, clip: Clip, shots: bool | None, coming: Sequence[_Part]) -> Iterator[_Part]:
        cache, video, span = self.cache, video_of(clip), (clip.start, clip.end)
        version = cache.version(clip) if cache else None
        key = cache.key(clip, version) if cache and version else None
        whole, keys = self._known(key, coming), cache.shot_keys(key) if cache and key else []
        if not (whole or keys):
            self.extractor.load(convert=False)  # While the decoder starts on the first clip.
            self._prepare()

        def if_unchanged(key: str | None) -> str | None:
            """If the file was replaced, what was decoded is not the content that was hashed."""
            return key if version and version.is_current() else None

        length = 0.0 if shots is False else self._length(clip, version)
        if not shots and length <= LONG:
            if not whole:
                footage = self._decoder.sample(video, self._samplings, *span)
                whole = self._start(key := if_unchanged(key), footage)
            yield _Part(key, whole)
            return

        done = 0
        while done < len(keys) and (features := self._known(keys[done], coming)):
            yield _Part(keys[done], features, (done := done + 1) / len(keys))
        if keys and done == len(keys):
            return
        del keys[done:]
        for shot in islice(self._decoder.shots(video, self._samplings, *span), done, None):
            own = if_unchanged(key and shot_key(key, shot.start, shot.end))
            keys.append(own or "")
            # A shot may be known although its video is decoded again, after an interruption.
            features = self._known(own, coming) or self._start(own, shot)
            yield _Part(own, features, (shot.end - (clip.start or 0)) / length)
        if cache and key and all(keys) and if_unchanged(key):
            cache.put_shot_keys(key, keys)

    def _known(self, key: str | None, coming: Sequence[_Part]) -> Callable[[], Features] | None:
        """They are taken from the cache at once, since they may be evicted before their turn."""
        if not (self.cache and key):
            return None
        if features := self.cache.get(key):
            return lambda: features
        return next((part.features for part in coming if part.key == key), None)

    def _start(self, key: str | None, footage: Footage) -> Callable[[], Features]:
        """At once, unless a backbone must first be converted, which the reading thread leaves."""
        is_ready = self.extractor.load(convert=False)
        extract = self.extractor.start(footage) if is_ready else partial(self.extractor, footage)

        @lru_cache
        def finish() -> Features:
            features = extract()
            if self.cache and key:
                self.cache.put(key, features)
            return features

        return finish

    def _length(self, clip: Clip, version: FileVersion | None) -> float:
        measure = self._decoder.duration
        if self.cache and version:
            duration = self.cache.duration(version, measure)
        else:
            duration = measure(video_of(clip))
        return min(duration, math.inf if clip.end is None else clip.end) - (clip.start or 0)

    def _extract_all(self, parts: Iterable[_Part | VideoError], watch: Watch) -> Parts:
        for part in parts:
            if isinstance(part, VideoError):
                yield part
            elif part.share is None:
                yield part.features()
            else:
                yield replace(part.features(), is_shot=True)
                watch(part.share)
