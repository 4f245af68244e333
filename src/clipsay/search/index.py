"""Each video's shots and frame vectors, as one cache entry that is quick to scan."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from clipsay.arrays import Array
from clipsay.datasets import Clip
from clipsay.errors import UsageError, VideoError
from clipsay.features.extractor import Features
from clipsay.features.reader import LONG, FeatureReader, Parts, readable
from clipsay.progress import bar
from clipsay.results import Failure
from clipsay.search.space import Space
from clipsay.storage import Shelf, cache_key


@dataclass(frozen=True)
class Entry:
    clip: Clip
    outline: bytes  # Each part's start, end, warning and frames' times, as JSON yet to be parsed.
    vectors: Array  # Each frame of each part, flat.


class Index:
    def __init__(self, space: Space, quick: FeatureReader, captioning: FeatureReader) -> None:
        """New videos are read by `quick`. What `captioning` has read before is not read again."""
        if quick.cache is None or captioning.cache is None:
            raise UsageError("search keeps its index in the cache, which is turned off")
        self.space, self._quick, self._captioning = space, quick, captioning
        self._cache, self._shelf = captioning.cache, Shelf("search")

    def entries(self, clips: Sequence[Clip]) -> Iterator[Entry | Failure]:
        """First those that are known, then the rest as they are indexed."""
        new = defaultdict(list)
        for clip in clips:
            try:
                key = self._cache.key_of(clip)
            except VideoError as error:
                yield Failure.of(clip, error)
                continue
            if stored := self._stored(clip, key):
                yield _unpacked(clip, stored)
            else:
                new[self._way_to_read(clip, key)].append((clip, key))
        for (reader, shots), group in new.items():
            yield from self._add(group, reader, shots)

    def _stored(self, clip: Clip, key: str) -> bytes | None:
        """A whole video's entry is superseded once its shots are known."""
        if stored := self._shelf.get(self._key(clip, key, shots=True)):
            return stored
        return None if self._cache.shot_keys(key) else self._shelf.get(self._key(clip, key, False))

    def _way_to_read(self, clip: Clip, key: str) -> tuple[FeatureReader, bool]:
        """The reader, and whether by shots. A short video that was captioned whole stays whole."""
        if not clip.id and self._cache.shot_keys(key):
            return self._captioning, True
        if (whole := self._cache.get(key)) and (clip.id or whole.end - whole.start <= LONG):
            return self._captioning, False
        return self._quick, not clip.id

    def _key(self, clip: Clip, key: str, shots: bool) -> str:
        return cache_key(self.space.signature, key, "row" if clip.id else str(shots))

    def _add(
        self, group: list[tuple[Clip, str]], reader: FeatureReader, shots: bool
    ) -> Iterator[Entry | Failure]:
        with bar("Indexing", len(group)) as show:
            done = 0
            each = reader.parts([clip for clip, _ in group], shots, lambda part: show(done + part))
            for (clip, key), parts in zip(group, each, strict=True):
                try:
                    self._shelf.put(self._key(clip, key, shots), made := self._packed(parts))
                    yield _unpacked(clip, made)
                except VideoError as error:
                    yield Failure.of(clip, error)
                show(done := done + 1)

    def _packed(self, parts: Parts) -> bytes:
        outline, vectors = [], []
        for part in map(readable, parts):
            vectors.append(frames := self.space.frames(part).astype(np.float16))
            outline.append((part.start, part.end, part.warning, _times(part, len(frames))))
        return json.dumps(outline).encode() + b"\0" + np.stack(vectors).tobytes()


def _times(part: Features, frames: int) -> list[float]:
    """Keyframes bring their own. Other frames are evenly spaced."""
    even = part.start + (np.arange(frames) + 0.5) * (part.end - part.start) / frames
    times: list[float] = part.streams.get("times", even).round(3).tolist()
    return times


def _unpacked(clip: Clip, stored: bytes) -> Entry:
    end = stored.index(b"\0")
    return Entry(clip, stored[:end], np.frombuffer(stored, np.float16, offset=end + 1))
