"""Clips to features, whole or shot by shot, with the decoder working ahead of the backbones."""

import math
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import tee
from pathlib import Path
from typing import NamedTuple, Protocol

from clipsay.arrays import Array
from clipsay.backbones.graphs import Engine
from clipsay.backbones.recipe import Recipe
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

    key: str
    features: Callable[[], Features] | None  # None if the cache will have them.
    share: float | None = None  # Of a shot: how much of the clip is done at its end.


class FeatureReader:
    def __init__(
        self,
        recipe: Recipe,
        engine: Engine,
        cache: bool = True,
        prepare: Callable[[], None] = lambda: None,
    ) -> None:
        """`prepare` is called when a clip must be decoded, to load what will read its features."""
        self._prepare = prepare
        self.extractor = Extractor(recipe, engine)
        self.cache = FeatureCache(recipe, engine) if cache else None
        self._samplings = recipe.samplings
        self._decoder = Decoder()

    def features(self, clip: Clip) -> Features:
        [part] = self._read(clip, shots=False, coming=())
        return self._extract(part)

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
        coming: deque[str] = deque(maxlen=_AHEAD)  # Read, but perhaps not yet in the cache.
        for clip in clips:
            try:
                for part in self._read(clip, False if clip.id else shots, coming):
                    coming.append(part.key)
                    yield part
            except VideoError as error:
                yield error
            yield None

    def _read(self, clip: Clip, shots: bool | None, coming: Sequence[str]) -> Iterator[_Part]:
        cache, video, span = self.cache, video_of(clip), (clip.start, clip.end)
        key = cache.key_of(clip) if cache else ""

        def is_known(key: str) -> bool:
            return cache is not None and (key in coming or key in cache)

        if not (is_known(key) or (cache and cache.shot_keys(key))):
            self.extractor.load(convert=False)  # While the decoder starts on the first clip.
            self._prepare()
        length = 0.0 if shots is False else self._length(video, *span)
        if not shots and length <= LONG:
            if is_known(key):
                yield _Part(key, None)
            else:
                yield _Part(key, self._start(self._decoder.sample(video, self._samplings, *span)))
        elif cache and (keys := cache.shot_keys(key)) and all(map(is_known, keys)):
            yield from (_Part(key, None, done / len(keys)) for done, key in enumerate(keys, 1))
        else:
            keys = []
            for shot in self._decoder.shots(video, self._samplings, *span):
                keys.append(shot_key(key, shot.start, shot.end))
                # A shot may be known although its video is decoded again, after an interruption.
                features = None if is_known(keys[-1]) else self._start(shot)
                yield _Part(keys[-1], features, (shot.end - (clip.start or 0)) / length)
            if cache:
                cache.put_shot_keys(key, keys)

    def _start(self, footage: Footage) -> Callable[[], Features]:
        """At once, unless a backbone must first be converted, which the reading thread leaves."""
        if self.extractor.load(convert=False):
            return self.extractor.start(footage)
        return partial(self.extractor, footage)

    def _length(self, video: Path, start: float | None, end: float | None) -> float:
        measure = self._decoder.duration
        duration = self.cache.duration(video, measure) if self.cache else measure(video)
        return min(duration, math.inf if end is None else end) - (start or 0)

    def _extract_all(self, parts: Iterable[_Part | VideoError], watch: Watch) -> Parts:
        for part in parts:
            if isinstance(part, VideoError):
                yield part
            elif part.share is None:
                yield self._extract(part)
            else:
                yield replace(self._extract(part), is_shot=True)
                watch(part.share)

    def _extract(self, part: _Part) -> Features:
        if self.cache and (features := self.cache.get(part.key)):
            return features
        assert part.features is not None
        features = part.features()
        if self.cache:
            self.cache.put(part.key, features)
        return features
