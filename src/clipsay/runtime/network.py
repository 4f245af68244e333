"""A trained network as two graphs, exported from its torch modules on first use."""

import json
from typing import TypeVar

from clipsay.graphs import Array, Engine, Floats, Graph, exported
from clipsay.runtime.folder import ModelFolder
from clipsay.runtime.protocol import Arrays

Value = TypeVar("Value")


def ports(prefix: str, values: dict[str, Value]) -> dict[str, Value]:
    """A graph's inputs and outputs are flat, so those of one group share a prefix."""
    return {f"{prefix}.{name}": value for name, value in values.items()}


def group(prefix: str, values: dict[str, Value]) -> dict[str, Value]:
    """Undoes `ports`."""
    start = f"{prefix}."
    return {name[len(start) :]: value for name, value in values.items() if name.startswith(start)}


class GraphNetwork:
    """Takes one clip at a time. It is small beside the backbones, so it stays in float32.

    It takes one thread, while the backbones use the rest on the next clip.
    """

    def __init__(self, model: ModelFolder, engine: Engine) -> None:
        order = json.dumps({"folder": str(model.path.resolve())})
        folder = exported("the captioner", model.digest, "network", lambda: order)
        self._encode = Graph(folder / "encode.onnx", engine.device, threads=1)
        self._step = Graph(folder / "step.onnx", engine.device, threads=1)

    def encode(self, streams: Arrays, mask: Array) -> tuple[Arrays, Arrays]:
        outputs = self._encode(ports("stream", streams) | {"mask": mask})
        return group("memory", outputs), group("next", outputs)

    def step(self, memory: Arrays, state: Arrays, tokens: Array) -> tuple[Floats, Arrays]:
        outputs = self._step(ports("memory", memory) | ports("state", state) | {"tokens": tokens})
        return outputs["log_probabilities"], group("next", outputs)
