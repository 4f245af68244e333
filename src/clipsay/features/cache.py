"""Features by the video's content and the recipe, so that a copy or a new name costs nothing."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
from safetensors.numpy import load, save

from clipsay.backbones import hub
from clipsay.backbones.graphs import Engine
from clipsay.backbones.recipe import Recipe
from clipsay.caching import Digests, FileVersion, SqliteCache, code_digest
from clipsay.datasets import Clip
from clipsay.errors import VideoError
from clipsay.features.extractor import Features
from clipsay.storage import cache_key
from clipsay.video.files import regular_file


def shot_key(key: str, start: float, end: float) -> str:
    """Of one shot of the clip that has `key`."""
    return cache_key(key, repr((start, end)))


class FeatureCache:
    def __init__(self, recipe: Recipe, engine: Engine, keep: bool = False) -> None:
        """With `keep`, as for training, the features are exempt from the cache's size limit."""
        self._features, self._outlines = SqliteCache("features", keep), SqliteCache("outlines")
        self.digests = Digests()
        self._code = code_digest("video", "features", "backbones", "arrays.py")
        weights = [hub.identity(each.name) for each in [*recipe.backbones, recipe.pictures] if each]
        # All that features depend on, besides the footage. The device is left out, so that one
        # machine can extract for another.
        self.maker = cache_key(
            self._code, recipe.pinned().model_dump_json(), engine.precision, *weights
        )

    def version(self, clip: Clip) -> FileVersion:
        """Of its video. What is read from that may be stored only if it still `is_current`."""
        video = video_of(clip)
        try:
            return self.digests.version(video, regular_file(video))
        except OSError as error:
            raise VideoError(f"{video}: {error.strerror}") from error

    def key(self, clip: Clip, version: FileVersion) -> str:
        return cache_key(self.maker, version.digest, repr((clip.start, clip.end)))

    def key_of(self, clip: Clip) -> str:
        return self.key(clip, self.version(clip))

    def __contains__(self, key: str) -> bool:
        return key in self._features

    def get(self, key: str) -> Features | None:
        if (stored := self._features.get(key)) is None:
            return None
        arrays = load(stored)
        start, end, warning = json.loads(arrays.pop("about").tobytes())
        return Features(start, end, arrays, warning)

    def put(self, key: str, features: Features) -> None:
        about = json.dumps([features.start, features.end, features.warning]).encode()
        self._features.put(key, save({**features.streams, "about": np.frombuffer(about, np.uint8)}))

    def shot_keys(self, key: str) -> list[str]:
        """In order; none until the clip that has `key` was cut to its end."""
        return (self._outlines.get(key) or b"").decode().split()

    def put_shot_keys(self, key: str, keys: list[str]) -> None:
        self._outlines.put(key, " ".join(keys).encode())

    def duration(self, version: FileVersion, measure: Callable[[Path], float]) -> float:
        """What `measure` gave when it first met this content."""
        key = cache_key(self._code, version.digest, "duration")
        if (stored := self._outlines.get(key)) is None:
            stored = str(measure(version.path)).encode()
            if version.is_current():
                self._outlines.put(key, stored)
        return float(stored)


def video_of(clip: Clip) -> Path:
    if clip.video is None:
        raise VideoError(f"{clip.id}: names no video file; give --videos DIR")
    return clip.video
