"""Texts and frames as vectors, whose product says how well they match.

A raw cosine favours some frames whatever is asked, and each backbone has a scale of its own. So a
match is counted in standard deviations above what the same frame gets from ordinary sentences.
Nothing depends on the other videos, so a shot has one score, among three files or a million.
"""

import json
from dataclasses import dataclass

import numpy as np

from clipsay.arrays import Floats
from clipsay.backbones import hub
from clipsay.backbones.graphs import Engine
from clipsay.backbones.texts import ordinary_sentences, text_vectors
from clipsay.caching import SqliteCache, code_digest
from clipsay.errors import ModelError
from clipsay.features.extractor import Features
from clipsay.models.folder import ModelFolder
from clipsay.storage import cache_key

_WEIGHTS = {"siglip": 1.0, "xclip": 0.6}  # Of each family with a text side; chosen on MSR-VTT.


@dataclass(frozen=True)
class _Side:
    """A stream whose backbone also reads text."""

    stream: str
    backbone: str
    weight: float
    background: Floats  # The ordinary sentences, (sentences, width).


class Space:
    def __init__(self, model: ModelFolder, engine: Engine) -> None:
        self._engine = engine
        self.frame_count = model.config.recipe.frames  # Of each shot.
        self.signature = code_digest("search")
        self._sides = [
            _Side(name, backbone, weight, ordinary_sentences(backbone, engine))
            for name, stream in model.config.recipe.streams.items()
            if stream.output == "frames"
            and (weight := _WEIGHTS.get(_family(backbone := stream.backbone.name)))
        ]
        if not self._sides:
            raise ModelError(f"{model.path}: cannot search: none of its backbones has a text side")

    def frames(self, features: Features) -> Floats:
        """(frames, width)."""
        scaled = []
        for side in self._sides:
            frames = features.streams[side.stream]
            scaled.append(frames / (frames @ side.background.T).std(axis=1, keepdims=True))
        return np.hstack(scaled)

    def text(self, text: str) -> Floats:
        """(width,). The backbones were trained on lower case."""
        text = " ".join(text.lower().split()).rstrip(".")
        total = sum(side.weight for side in self._sides)
        return np.hstack(
            [
                (self._read(side.backbone, text) - side.background.mean(0)) * side.weight / total
                for side in self._sides
            ]
        )

    def _read(self, backbone: str, text: str) -> Floats:
        vector: Floats = text_vectors(backbone, [text], self._engine)[0]
        return vector


def _family(backbone: str) -> str:
    """Remembered, so that a search does not import the hub's client."""
    cache, key = SqliteCache("texts"), cache_key(hub.identity(backbone), "model_type")
    if (family := cache.get(key)) is None:
        config = json.loads((hub.fetch(backbone, "config.json") / "config.json").read_bytes())
        cache.put(key, family := str(config.get("model_type")).encode())
    return family.decode()
