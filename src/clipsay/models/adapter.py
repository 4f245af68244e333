"""A torch captioner behind the NumPy protocol, so that training searches as captioning does."""

import torch

from clipsay.graphs import Array, Floats
from clipsay.models.captioner import Captioner, Tensors
from clipsay.runtime.protocol import Arrays


class TorchNetwork:
    def __init__(self, captioner: Captioner) -> None:
        self._captioner = captioner
        self._device = next(captioner.parameters()).device

    @torch.no_grad()
    def encode(self, streams: Arrays, mask: Array) -> tuple[Arrays, Arrays]:
        real = torch.as_tensor(mask, device=self._device)
        memory, state = self._captioner.encode(self._tensors(streams), real)
        return _arrays(memory), _arrays(state)

    @torch.no_grad()
    def step(self, memory: Arrays, state: Arrays, tokens: Array) -> tuple[Floats, Arrays]:
        encoded, words = self._tensors(memory), torch.as_tensor(tokens, device=self._device)
        step = self._captioner.step(encoded, self._tensors(state), words)
        scores = self._captioner.logits(encoded, step.output).log_softmax(-1)
        return scores.cpu().numpy(), _arrays(step.state)

    def _tensors(self, arrays: Arrays) -> Tensors:
        return {name: torch.as_tensor(value, device=self._device) for name, value in arrays.items()}


def _arrays(tensors: Tensors) -> Arrays:
    return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
