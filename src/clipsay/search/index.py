"""Each video's shots and frame vectors, as one cache entry that is quick to scan."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from clipsay.arrays import Array
from clipsay.caching import FileVersion, SqliteCache
from clipsay.datasets import Clip
from clipsay.errors import UsageError, VideoError
from clipsay.features.extractor import Features
from clipsay.features.reader import FeatureReader, Parts, readable
from clipsay.progress import bar
from clipsay.results import Failure
from clipsay.search.space import Space
from clipsay.storage import cache_key


@dataclass(frozen=True)
class Entry:
    clip: Clip
    outline: bytes  # Each part's start, end, warning and frames' times, as JSON yet to be parsed.
    vectors: Array  # Each frame of each part, flat.


class Index:
    """A file is indexed by shots and a dataset's row whole, whatever else the cache holds."""

    def __init__(self, space: Space, reader: FeatureReader) -> None:
        if reader.cache is None:
            raise UsageError("search keeps its index in the cache, which is turned off")
        self.space, self._reader = space, reader
        self._features, self._entries = reader.cache, SqliteCache("search")

    def entries(self, clips: Sequence[Clip]) -> Iterator[Entry | Failure]:
        """First those that are known, then the rest as they are indexed."""
        new = []
        for clip in clips:
            try:
                version = self._features.version(clip)
            except VideoError as error:
                yield Failure.of(clip, error)
                continue
            if stored := self._entries.get(self._key(clip, version)):
                yield _unpacked(clip, stored)
            else:
                new.append((clip, version))
        if new:
            yield from self._add(new)

    def _key(self, clip: Clip, version: FileVersion) -> str:
        kind = "row" if clip.id else "file"
        return cache_key(self.space.signature, self._features.key(clip, version), kind)

    def _add(self, new: list[tuple[Clip, FileVersion]]) -> Iterator[Entry | Failure]:
        with bar("Indexing", len(new)) as show:
            done = 0
            each = self._reader.parts([clip for clip, _ in new], True, lambda p: show(done + p))
            for (clip, version), parts in zip(new, each, strict=True):
                try:
                    made = self._packed(parts)
                except VideoError as error:
                    yield Failure.of(clip, error)
                else:
                    if version.is_current():
                        self._entries.put(self._key(clip, version), made)
                    yield _unpacked(clip, made)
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
