"""Captions by the features that they were written from, so that no footage is described twice."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from clipsay.captioning.results import Caption, Word
from clipsay.features.extractor import Features
from clipsay.storage import Shelf, cache_key


class CaptionCache:
    def __init__(self, signature: str) -> None:
        self._signature = signature
        self._shelf = Shelf("captions")

    def get(self, features: Features, brief: bool, write: Callable[[], Caption]) -> Caption:
        """What `write` gave when it first met these features."""
        streams = b"".join(stream.tobytes() for _, stream in sorted(features.streams.items()))
        about = json.dumps([features.start, features.end, brief])
        key = cache_key(self._signature, hashlib.sha256(streams).hexdigest(), about)
        if (stored := self._shelf.get(key)) is None:
            self._shelf.put(key, stored := json.dumps(asdict(write())).encode())
        fields: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else v for k, v in json.loads(stored).items()
        }
        fields["words"] = tuple(Word(**word) for word in fields["words"])
        return Caption(**fields)
