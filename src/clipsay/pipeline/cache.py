"""Captions by the features that they were written from, so that no footage is described twice."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import cache
from typing import Any

from clipsay.caching import SqliteCache, code_digest
from clipsay.features.extractor import Features
from clipsay.models.config import Style
from clipsay.models.folder import ModelFolder
from clipsay.results import Caption, Word
from clipsay.storage import cache_key

Write = Callable[[Sequence[Features], Style], list[Caption]]


class CaptionCache:
    def __init__(self, folder: ModelFolder, *maker: str) -> None:
        """`maker` is all that a caption depends on, besides its features and this package."""
        self._is_current = cache(folder.is_current)  # Asked once, when the weights have been read.
        self._maker = cache_key(code_digest("."), *maker)
        self._cache = SqliteCache("captions")

    def get(self, spans: Sequence[Features], style: Style, write: Write) -> list[Caption]:
        """What `write` gave when it first met each of these features."""
        keys = [self._key(features, style) for features in spans]
        stored = {key: found for key in keys if (found := self._cache.get(key))}
        if new := {key: each for key, each in zip(keys, spans, strict=True) if key not in stored}:
            for key, caption in zip(new, write([*new.values()], style), strict=True):
                stored[key] = json.dumps(asdict(caption)).encode()
                if self._is_current():
                    self._cache.put(key, stored[key])
        return [_caption(stored[key]) for key in keys]

    def _key(self, features: Features, style: Style) -> str:
        streams = b"".join(stream.tobytes() for _, stream in sorted(features.streams.items()))
        about = json.dumps([features.start, features.end, style])
        return cache_key(self._maker, hashlib.sha256(streams).hexdigest(), about)


def _caption(stored: bytes) -> Caption:
    fields: dict[str, Any] = {
        k: tuple(v) if isinstance(v, list) else v for k, v in json.loads(stored).items()
    }
    fields["words"] = tuple(Word(**word) for word in fields["words"])
    return Caption(**fields)
