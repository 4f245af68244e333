"""Clips to features, with the next clip decoding while the backbones work on this one."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from clipsay.datasets import Clip
from clipsay.errors import VideoError
from clipsay.features.cache import FeatureCache
from clipsay.features.extractor import Extractor, Features
from clipsay.features.recipe import Recipe
from clipsay.graphs import Engine
from clipsay.video import Decoder, Footage

Item = TypeVar("Item")
Result = TypeVar("Result")


class Pipeline:
    def __init__(self, recipe: Recipe, engine: Engine, cache: bool = True) -> None:
        self.extractor = Extractor(recipe, engine)
        self.cache = FeatureCache(recipe, engine) if cache else None
        self._decoder = Decoder()

    def run(self, clips: Iterable[Clip]) -> Iterator[tuple[Clip, Features | VideoError]]:
        """In order. A clip that cannot be read gives its error, and the rest go on."""
        for clip, reading in _one_ahead(self._read, clips):
            try:
                yield clip, self._finish(*reading.result())
            except VideoError as error:
                yield clip, error

    def features(self, clip: Clip) -> Features:
        return self._finish(*self._read(clip))

    def close(self) -> None:
        self._decoder.close()

    def _read(self, clip: Clip) -> tuple[str, Footage | Features]:
        if clip.video is None:
            raise VideoError(f"{clip.id}: names no video file; give --videos DIR")
        key = self.cache.key(clip.video, clip.start, clip.end) if self.cache else ""
        if self.cache and (cached := self.cache.get(key)):
            return key, cached
        samplings = self.extractor.recipe.samplings
        return key, self._decoder.sample(clip.video, samplings, clip.start, clip.end)

    def _finish(self, key: str, read: Footage | Features) -> Features:
        if isinstance(read, Features):
            return read
        if not self.cache:
            return self.extractor(read)
        # A copy of this file may have been finished while this one was decoding.
        features = self.cache.get(key) or self.extractor(read)
        self.cache.put(key, features)
        return features


def _one_ahead(
    work: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[tuple[Item, Future[Result]]]:
    pool = ThreadPoolExecutor(1)
    started: deque[tuple[Item, Future[Result]]] = deque()
    try:
        for item in items:
            started.append((item, pool.submit(work, item)))
            if len(started) > 1:
                yield started.popleft()
        yield from started
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
