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
from clipsay.backbones.graphs import EXPORTER_VERSION, Engine
from clipsay.backbones.texts import ORDINARY, ordinary_sentences
from clipsay.backbones.towers import identity, read_text
from clipsay.errors import ModelError
from clipsay.features.extractor import Features
from clipsay.models.folder import ModelFolder
from clipsay.storage import Shelf, cache_key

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
        self._engine, self._shelf = engine, Shelf("queries")
        self.frame_count = model.config.recipe.frames  # Of each shot.
        self.signature = cache_key(repr(_WEIGHTS), ORDINARY.read_text())
        self._sides = [
            _Side(name, backbone, weight, ordinary_sentences(backbone, engine))
            for name, stream in model.config.recipe.streams.items()
            if stream.output == "frames"
            and (weight := _WEIGHTS.get(self._family(backbone := stream.backbone.name)))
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

    def _family(self, backbone: str) -> str:
        """Remembered, so that a search does not import the hub's client."""
        if (family := self._shelf.get(key := cache_key(identity(backbone)))) is None:
            config = json.loads((hub.fetch(backbone, "config.json") / "config.json").read_bytes())
            self._shelf.put(key, family := str(config.get("model_type")).encode())
        return family.decode()

    def _read(self, backbone: str, text: str) -> Floats:
        key = cache_key(EXPORTER_VERSION, identity(backbone), self._engine.precision, text)
        if (vector := self._shelf.get(key)) is None:
            self._shelf.put(key, vector := read_text(backbone, self._engine)(text).tobytes())
        return np.frombuffer(vector, np.float32)
