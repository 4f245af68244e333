"""Frozen backbones as graphs: downloaded and converted on first use, offline from then on."""

import json
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from clipsay.arrays import Floats
from clipsay.backbones import hub
from clipsay.backbones.graphs import Engine, Graph, exported, graph_folder
from clipsay.backbones.recipe import Backbone
from clipsay.backbones.tokenising import token_ids

CHECKPOINT = ("config.json", "model.safetensors")
_VISION, _TEXT = "clipsay.backbones.export.vision", "clipsay.backbones.export.text"


def identity(name: str) -> str:
    """What a cache entry made by this checkpoint depends on. A local one may be trained further."""
    if not hub.is_local(name):
        return name
    weights = (hub.fetch(name, *CHECKPOINT) / CHECKPOINT[1]).stat()
    return f"{name} {weights.st_size} {weights.st_mtime_ns}"


def vision_identity(backbone: Backbone, frames: int, engine: Engine) -> str:
    return f"{identity(backbone.name)} {backbone.model_dump_json()} {frames} {engine.precision}"


def is_converted(backbone: Backbone, frames: int, engine: Engine) -> bool:
    return graph_folder(_VISION, vision_identity(backbone, frames, engine)).is_dir()


def vision_graph(backbone: Backbone, frames: int, engine: Engine) -> Path:
    """From `pixels` (frames * burst, size, size, 3) to each kind of output, (frames, width)."""

    def order() -> str:
        folder = hub.fetch(backbone.name, *CHECKPOINT, "preprocessor_config.json")
        job = {"folder": str(folder), "frames": frames, "precision": engine.precision}
        return json.dumps(job | {"backbone": backbone.model_dump()})

    folder = exported(backbone.name, vision_identity(backbone, frames, engine), _VISION, order)
    return folder / "vision.onnx"


def text_side(name: str, engine: Engine) -> Path:
    """A folder with `tokenizer.json`, and `text.onnx` from its `tokens` to unit `vectors`."""

    def order() -> str:
        folder = hub.fetch(name, *CHECKPOINT, "tokenizer.json")
        return json.dumps({"folder": str(folder), "precision": engine.precision})

    return exported(
        f"the text side of {name}", f"{identity(name)} {engine.precision}", _TEXT, order
    )


def read_text(name: str, engine: Engine) -> Callable[[str], Floats]:
    """As `TextTower`, for one text at a time: quick to start, and it loads when first called."""

    @cache
    def opened() -> tuple[Path, Graph]:
        folder = text_side(name, engine)
        return folder / "tokenizer.json", Graph(folder / "text.onnx", engine.device, spins=False)

    def read(text: str) -> Floats:
        tokenizer, graph = opened()
        vector: Floats = graph({"tokens": np.array([token_ids(tokenizer, text)])})["vectors"][0]
        return vector

    return read


class TextTower:
    """A backbone's text side, whose vectors lie in the same space as its frames'."""

    def __init__(self, name: str, engine: Engine) -> None:
        from tokenizers import Tokenizer

        folder = text_side(name, engine)
        self._graph = Graph(folder / "text.onnx", engine.device)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))

    def __call__(self, texts: Sequence[str]) -> Floats:
        """Unit vectors, (texts, width)."""
        tokens = np.array([row.ids for row in self._tokenizer.encode_batch(list(texts))])
        vectors: Floats = self._graph({"tokens": tokens})["vectors"]
        return vectors
