"""A trained network as two graphs, exported from its torch modules on first use."""

from clipsay.arrays import Array, Arrays, Floats, prefixed, unprefixed
from clipsay.backbones.conversion import Conversion
from clipsay.backbones.graphs import Engine, Graph
from clipsay.caching import code_digest
from clipsay.models.folder import ModelFolder


class GraphNetwork:
    """Takes one clip at a time. It is small beside the backbones, so it stays in float32.

    It takes one thread, while the backbones use the rest on the next clip.
    """

    def __init__(self, model: ModelFolder, engine: Engine) -> None:
        arguments = {"folder": str(model.path.resolve())}
        identity = model.digest + code_digest("models", "arrays.py")
        job = "clipsay.models.export"
        conversion = Conversion("the captioner", job, identity, lambda: arguments, model.is_current)
        folder = conversion.folder()
        self._encode = Graph(folder / "encode.onnx", engine.device, threads=1)
        self._step = Graph(folder / "step.onnx", engine.device, threads=1)

    def encode(self, streams: Arrays, mask: Array) -> tuple[Arrays, Arrays]:
        outputs = self._encode(prefixed("stream", streams) | {"mask": mask})
        return unprefixed("memory", outputs), unprefixed("next", outputs)

    def step(self, memory: Arrays, state: Arrays, tokens: Array) -> tuple[Floats, Arrays]:
        outputs = self._step(
            prefixed("memory", memory) | prefixed("state", state) | {"tokens": tokens}
        )
        return outputs["log_probabilities"], unprefixed("next", outputs)
