"""Frozen backbones as graphs: downloaded and converted on first use, offline from then on."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from clipsay.arrays import Floats
from clipsay.backbones import hub
from clipsay.backbones.conversion import Conversion
from clipsay.backbones.graphs import Engine, Graph
from clipsay.backbones.recipe import Backbone
from clipsay.backbones.tokenising import IndexedTokenizer
from clipsay.errors import ModelError


def vision_conversion(backbone: Backbone, frames: int, engine: Engine) -> Conversion:
    def arguments() -> dict[str, Any]:
        folder = hub.fetch(backbone.name, *hub.CHECKPOINT, "preprocessor_config.json")
        # If it has a text side, that is converted when first needed, which may be offline.
        with suppress(ModelError):
            hub.fetch(backbone.name, "tokenizer.json")
        job = {"folder": str(folder), "frames": frames, "precision": engine.precision}
        return job | {"backbone": backbone.model_dump()}

    settings = backbone.model_dump_json(exclude={"name"})
    identity = f"{hub.identity(backbone.name)} {settings} {frames} {engine.precision}"
    title = hub.unpinned(backbone.name)
    return Conversion(title, "clipsay.backbones.export.vision", identity, arguments)


def vision_graph(backbone: Backbone, frames: int, engine: Engine) -> Path:
    """From `pixels` (frames * burst, size, size, 3) to each kind of output, (frames, width)."""
    return vision_conversion(backbone, frames, engine).folder() / "vision.onnx"


def text_conversion(name: str, engine: Engine) -> Conversion:
    """To `tokenizer.sqlite`, and `text.onnx` from its `tokens` to unit `vectors`."""

    def arguments() -> dict[str, str]:
        folder = hub.fetch(name, *hub.CHECKPOINT, "tokenizer.json")
        return {"folder": str(folder), "precision": engine.precision}

    title = f"the text side of {hub.unpinned(name)}"
    identity = f"{hub.identity(name)} {engine.precision}"
    return Conversion(title, "clipsay.backbones.export.text", identity, arguments)


def text_side(name: str, engine: Engine) -> Path:
    return text_conversion(name, engine).folder()


def read_text(name: str, engine: Engine) -> Callable[[str], Floats]:
    """From one text to its unit vector."""
    return TextTower(name, engine).read


class TextTower:
    """A backbone's text side, whose vectors lie in its frames' space. It loads when first used."""

    def __init__(self, name: str, engine: Engine) -> None:
        self._name, self._engine = name, engine

    def __call__(self, texts: Sequence[str]) -> Floats:
        """Unit vectors, (texts, width)."""
        return np.array([self.read(text) for text in texts])

    def read(self, text: str) -> Floats:
        """Never in a batch, whose texts would share int8's scales and so alter each other."""
        tokens, graph = self._opened
        vector: Floats = graph({"tokens": np.array([tokens(text)])})["vectors"][0]
        return vector

    @cached_property
    def _opened(self) -> tuple[IndexedTokenizer, Graph]:
        folder = text_side(self._name, self._engine)
        graph = Graph(folder / "text.onnx", self._engine.device, spins=False)
        return IndexedTokenizer(folder / "tokenizer.sqlite"), graph
