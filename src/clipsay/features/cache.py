"""Features by the video's content and the recipe, so that a copy or a new name costs nothing."""

import json
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load, save

from clipsay.backbones.graphs import EXPORTER_VERSION, Engine
from clipsay.backbones.recipe import Recipe
from clipsay.backbones.towers import vision_identity
from clipsay.datasets import Clip
from clipsay.errors import VideoError
from clipsay.features.extractor import Features
from clipsay.storage import Shelf, cache_key, file_digest

_SHOTS = "shots 1"  # Raise it when a video would be cut otherwise.
_KEYFRAMES = "keyframes 4"  # Raise it when other frames would be chosen.


def shot_key(key: str, start: float, end: float) -> str:
    """Of one shot of the clip that has `key`."""
    return cache_key(key, _SHOTS, repr((start, end)))


class FeatureCache:
    def __init__(self, recipe: Recipe, engine: Engine) -> None:
        self._features, self.digests = Shelf("features"), Shelf("digests")
        self._outlines = Shelf("outlines")
        makers = {
            name: [vision_identity(stream.backbone, recipe.frames, engine), stream.output]
            for name, stream in recipe.streams.items()
        }
        self._maker = EXPORTER_VERSION + json.dumps(makers, sort_keys=True)
        if recipe.keyframes:
            self._maker += _KEYFRAMES
        if recipe.pictures:
            self._maker += vision_identity(recipe.pictures, 1, engine)

    def key(self, video: Path, start: float | None = None, end: float | None = None) -> str:
        return cache_key(self._maker, self.digest(video), repr((start, end)))

    def key_of(self, clip: Clip) -> str:
        return self.key(video_of(clip), clip.start, clip.end)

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
        return (self._outlines.get(cache_key(key, _SHOTS)) or b"").decode().split()

    def put_shot_keys(self, key: str, keys: list[str]) -> None:
        self._outlines.put(cache_key(key, _SHOTS), " ".join(keys).encode())

    def duration(self, video: Path, measure: Callable[[Path], float]) -> float:
        """What `measure` gave when it first met this content."""
        key = cache_key(self.digest(video), "duration")
        if (stored := self._outlines.get(key)) is None:
            self._outlines.put(key, stored := str(measure(video)).encode())
        return float(stored)

    def digest(self, video: Path) -> str:
        """A file whose fingerprint is unchanged is not read again."""
        if (digest := self.digests.get(seen := fingerprint(video))) is None:
            with _reading(video):
                self.digests.put(seen, digest := file_digest(video).encode())
        return digest.decode()


def video_of(clip: Clip) -> Path:
    if clip.video is None:
        raise VideoError(f"{clip.id}: names no video file; give --videos DIR")
    return clip.video


def fingerprint(video: Path) -> str:
    """Of a file's path, size and modification time."""
    with _reading(video):
        status, target = os.lstat(video), video
        if stat.S_ISLNK(status.st_mode):
            status, target = video.stat(), video.resolve()
    if not stat.S_ISREG(status.st_mode):
        raise VideoError(f"{video}: not a regular file")
    folder, name = os.path.split(target.absolute())
    path = f"{_real_folder(folder)}{os.sep}{name}"
    return cache_key(path, str(status.st_size), str(status.st_mtime_ns))


@lru_cache(64)
def _real_folder(folder: str) -> str:
    """Resolving every file's path would take a third of a search's time."""
    return os.path.realpath(folder)


@contextmanager
def _reading(video: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise VideoError(f"{video}: {error.strerror}") from error
