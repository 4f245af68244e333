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

_TITLES = {"vision": "", "text": "the text side of ", "language": "the language model of "}


def _conversion(name: str, part: str, variant: str, reads: str, **settings: Any) -> Conversion:
    """Of one `part` of the checkpoint `name`, whose exporter takes `settings` and `reads` a file.

    `variant` tells apart the settings that give different graphs.
    """

    def arguments() -> dict[str, Any]:
        folder = hub.fetch(name, *hub.CHECKPOINT, reads)
        # If it has a text side, that is converted when first needed, which may be offline.
        with suppress(ModelError):
            hub.fetch(name, "tokenizer.json")
        return {"folder": str(folder), **settings}

    weights = hub.identity(name)
    return Conversion(
        _TITLES[part] + hub.unpinned(name),
        f"clipsay.backbones.export.{part}",
        f"{weights} {variant}",
        arguments,
        lambda: hub.identity(name) == weights,
    )


def vision_conversion(backbone: Backbone, frames: int, engine: Engine) -> Conversion:
    variant = f"{backbone.model_dump_json(exclude={'name'})} {frames} {engine.precision}"
    settings = {"backbone": backbone.model_dump(), "frames": frames, "precision": engine.precision}
    return _conversion(backbone.name, "vision", variant, "preprocessor_config.json", **settings)


def vision_graph(backbone: Backbone, frames: int, engine: Engine) -> Path:
    """From `pixels` (frames * burst, size, size, 3) to each kind of output, (frames, width)."""
    return vision_conversion(backbone, frames, engine).folder() / "vision.onnx"


def text_conversion(name: str, engine: Engine, part: str = "text") -> Conversion:
    """Of the text side or, if `part` is "language", of the language model."""
    precision = engine.precision
    return _conversion(name, part, precision, "tokenizer.json", precision=precision)


def text_side(name: str, engine: Engine) -> Path:
    """A folder with `tokenizer.sqlite`, and `text.onnx` from its `tokens` to unit `vectors`."""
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
