"""Texts and frames as vectors, whose product says how well they match.

A raw cosine favours some frames whatever is asked, and each backbone has a scale of its own. So a
match is counted in standard deviations above what the same frame gets from ordinary sentences.
Nothing depends on the other videos, so a shot has one score, among three files or a million.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from clipsay import hub
from clipsay.errors import ModelError
from clipsay.features.backbones import identity, text_side
from clipsay.features.extractor import Features
from clipsay.features.texts import text_vectors
from clipsay.graphs import EXPORTER_VERSION, Engine, Floats, Graph
from clipsay.runtime.folder import ModelFolder
from clipsay.search.tokenising import token_ids
from clipsay.storage import Shelf, cache_key

_BACKGROUND = Path(__file__).with_name("background.txt")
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
        sentences = _BACKGROUND.read_text().splitlines()
        self.signature = cache_key(repr(_WEIGHTS), *sentences)
        self._sides = [
            _Side(name, backbone, weight, text_vectors(backbone, sentences, engine))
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
        """As TextTower, but quick to start."""
        key = cache_key(EXPORTER_VERSION, identity(backbone), self._engine.precision, text)
        if (vector := self._shelf.get(key)) is None:
            folder = text_side(backbone, self._engine)
            tokens = np.array([token_ids(folder / "tokenizer.json", text)])
            outputs = Graph(folder / "text.onnx", self._engine.device)({"tokens": tokens})
            self._shelf.put(key, vector := outputs["vectors"].tobytes())
        return np.frombuffer(vector, np.float32)
