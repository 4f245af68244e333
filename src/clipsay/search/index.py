"""Each video's captions and frame vectors, as one cache entry that is quick to scan."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from clipsay.captioning.merging import merged
from clipsay.captioning.results import Caption, Failure
from clipsay.datasets import Clip
from clipsay.errors import UsageError, VideoError
from clipsay.features.pipeline import LONG, Parts, readable
from clipsay.graphs import Array
from clipsay.progress import bar
from clipsay.search.space import Space
from clipsay.storage import Shelf, cache_key

if TYPE_CHECKING:
    from clipsay.captioning.model import Model


@dataclass(frozen=True)
class Entry:
    clip: Clip
    outline: bytes  # Its parts and shots as JSON, left unparsed unless the video matches.
    vectors: Array  # Each frame of each part, flat.


class Index:
    def __init__(self, model: "Model", space: Space) -> None:
        if model.pipeline.cache is None:
            raise UsageError("search keeps its index in the cache, which is turned off")
        self._model, self._space, self._pipeline = model, space, model.index_pipeline
        self.has_captions = self._pipeline is model.pipeline
        assert self._pipeline.cache
        self._cache = self._pipeline.cache
        self._shelf = Shelf("search")
        self._signature = cache_key(model.signature, space.signature)

    def entries(self, clips: Sequence[Clip]) -> Iterator[Entry | Failure]:
        """First those that are known, then the rest as they are indexed."""
        new: dict[bool, list[tuple[Clip, str]]] = {False: [], True: []}
        for clip in clips:
            try:
                key = self._cache.key_of(clip)
            except VideoError as error:
                yield Failure.of(clip, error)
                continue
            if stored := self._stored(clip, key):
                yield _unpacked(clip, stored)
            else:
                new[self._needs_shots(clip, key)].append((clip, key))
        for shots, group in new.items():
            if group:
                yield from self._add(group, shots)

    def _stored(self, clip: Clip, key: str) -> bytes | None:
        """A whole video's entry is superseded once its shots are known."""
        if stored := self._shelf.get(self._key(clip, key, shots=True)):
            return stored
        return None if self._cache.shot_keys(key) else self._shelf.get(self._key(clip, key, False))

    def _needs_shots(self, clip: Clip, key: str) -> bool:
        """A short video that was captioned whole is searched whole, at no further cost."""
        if clip.id:
            return False
        whole = not self._cache.shot_keys(key) and self._cache.get(key)
        return not whole or whole.end - whole.start > LONG

    def _key(self, clip: Clip, key: str, shots: bool) -> str:
        return cache_key(self._signature, key, "row" if clip.id else str(shots))

    def _add(self, group: list[tuple[Clip, str]], shots: bool) -> Iterator[Entry | Failure]:
        with bar("Indexing", len(group)) as show:
            done = 0
            clips = [clip for clip, _ in group]
            each = self._pipeline.parts(clips, shots, lambda share: show(done + share))
            for (clip, key), parts in zip(group, each, strict=True):
                try:
                    self._shelf.put(self._key(clip, key, shots), made := self._packed(clip, parts))
                    yield _unpacked(clip, made)
                except VideoError as error:
                    yield Failure.of(clip, error)
                show(done := done + 1)

    def _packed(self, clip: Clip, parts: Parts) -> bytes:
        captions, vectors, times = [], [], []
        for features in map(readable, parts):
            if self.has_captions:
                captions += self._model.describe([(clip, features)])
            else:
                span = features.start, features.end
                captions.append(Caption(None, *span, "", None, (), warning=features.warning))
                times.append(features.streams["times"].round(3).tolist())
            vectors.append(self._space.frames(features).astype(np.float16))
        joined = merged(captions) if self.has_captions else captions
        shots = [shot for shot in joined if not isinstance(shot, Failure)]
        outline = {
            "parts": [(part.start, part.end) for part in captions],
            "shots": [(shot.start, shot.end, shot.caption, shot.warning) for shot in shots],
            "times": times,  # Of keyframes. Other frames are evenly spaced.
        }
        return json.dumps(outline).encode() + b"\0" + np.stack(vectors).tobytes()


def _unpacked(clip: Clip, stored: bytes) -> Entry:
    end = stored.index(b"\0")
    return Entry(clip, stored[:end], np.frombuffer(stored, np.float16, offset=end + 1))
