"""A trained network to two graphs: its encoder, and one step of its decoder."""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

from clipsay.arrays import prefixed, unprefixed
from clipsay.backbones.export.saving import save_graph
from clipsay.models.folder import ModelFolder
from clipsay.models.network import EncoderDecoder, Tensors
from clipsay.models.weights import load_network

Method = Callable[[EncoderDecoder, Tensors], Tensors]


class Flat(nn.Module):
    """One of the network's methods, on the positional tensors that tracing needs."""

    def __init__(self, network: EncoderDecoder, method: Method, names: list[str]) -> None:
        super().__init__()
        self.network, self.method, self.names = network, method, names

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        outputs = self.method(self.network, dict(zip(self.names, tensors, strict=True)))
        # A tensor that is handed on unchanged would otherwise take over its input's name.
        return tuple(output.clone() for output in outputs.values())


def _encode(network: EncoderDecoder, inputs: Tensors) -> Tensors:
    memory, state = network.encode(unprefixed("stream", inputs), inputs["mask"])
    return prefixed("memory", memory) | prefixed("next", state)


def _step(network: EncoderDecoder, inputs: Tensors) -> Tensors:
    step = network.step(unprefixed("memory", inputs), unprefixed("state", inputs), inputs["tokens"])
    scores = network.logits(unprefixed("memory", inputs), step.output).log_softmax(-1)
    return {"log_probabilities": scores} | prefixed("next", step.state)


@torch.no_grad()
def export(target: Path, folder: str) -> None:
    model = ModelFolder.open(Path(folder))
    network = load_network(model).eval()

    def save(name: str, method: Method, inputs: Tensors, free: list[str]) -> Tensors:
        outputs = method(network, inputs)
        module = Flat(network, method, list(inputs))
        axes = dict.fromkeys(free, (1,))
        save_graph(module, inputs, list(outputs), target / f"{name}.onnx", free_axes=axes)
        return outputs

    streams, mask = network.example()
    encoded = save("encode", _encode, prefixed("stream", streams) | {"mask": mask}, [])
    sentences = 3  # Any number above one, which tracing would take for a broadcast.
    state = {k: v.repeat_interleave(sentences, 1) for k, v in unprefixed("next", encoded).items()}
    varying = prefixed("state", state) | {"tokens": torch.zeros(1, sentences, dtype=torch.long)}
    save("step", _step, prefixed("memory", unprefixed("memory", encoded)) | varying, list(varying))
