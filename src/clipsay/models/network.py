"""What a family's torch network gives to training, search and export."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, distributed, nn
from torch.nn import functional

from clipsay.arrays import Array, Arrays, Floats
from clipsay.models.config import ModelConfig
from clipsay.text.vocabulary import PAD, START

Tensors = dict[str, Tensor]


@dataclass(frozen=True)
class Batch:
    """Several captions of each of several clips, so that a clip is encoded once for them all."""

    streams: Tensors  # (clips, frames, width)
    mask: Tensor  # (clips, frames): true where a frame is real.
    captions: Tensor  # (clips, captions, words), each with its end token, then padding.
    labels: Tensors  # (clips, labels), for each stream with an auxiliary head.

    @property
    def previous(self) -> Tensor:
        """The word before each of `captions`."""
        return functional.pad(self.captions[..., :-1], (1, 0), value=START)


class Step(NamedTuple):
    output: Tensor  # (clips, sentences, width), which `EncoderDecoder.logits` reads.
    state: Tensors  # (clips, sentences, ...)
    trace: Tensors  # Attention weights and gate values, for losses and figures.


class Trainable(nn.Module, ABC):
    """All that the training loop needs. Its state is what a model's folder stores."""

    # The share of training steps whose batch has clips and no captions.
    uncaptioned_share = 0.0

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config

    @abstractmethod
    def forward(self, batch: Batch) -> Tensors:
        """The weighted terms of the loss, by name. Those that end in "_rate" are only logged."""


class EncoderDecoder(Trainable):
    """`encode` and `step` have the shapes of `beam.Network`."""

    @abstractmethod
    def encode(self, streams: Tensors, mask: Tensor) -> tuple[Tensors, Tensors]: ...

    @abstractmethod
    def step(self, memory: Tensors, state: Tensors, tokens: Tensor) -> Step: ...

    @abstractmethod
    def logits(self, memory: Tensors, output: Tensor) -> Tensor: ...

    def example(self) -> tuple[Tensors, Tensor]:
        """Arguments for `encode` of the right shapes, for one clip."""
        frames = self.config.recipe.frames
        streams = {
            name: torch.zeros(1, frames, width) for name, width in self.config.widths.items()
        }
        return streams, torch.ones(1, frames, dtype=torch.bool)


def mean_frame(frames: Tensor, mask: Tensor) -> Tensor:
    """Of each clip's real frames: (clips, frames, width) to (clips, width)."""
    return (frames * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


def masked_mean(values: Tensor, mask: Tensor | None = None) -> Tensor:
    """Of the values where `mask` is true, or of them all; zero if there are none."""
    mask = torch.ones_like(values, dtype=torch.bool) if mask is None else mask
    return step_mean((values.float() * mask).sum(), mask.sum())


def step_mean(total: Tensor, count: Tensor) -> Tensor:
    """`total / count` over the whole step, so that several processes learn what one would."""
    if not (distributed.is_available() and distributed.is_initialized()):
        return total / count.clamp_min(1)
    sums = torch.stack([total.detach(), count.to(total)])
    distributed.all_reduce(sums)
    # The processes' gradients will be averaged, where their sum is wanted.
    own_gradient = distributed.get_world_size() * (total - total.detach())
    return (sums[0] + own_gradient) / sums[1].clamp_min(1)


def caption_loss(logits: Tensor, captions: Tensor) -> Tensor:
    """Cross-entropy summed over a caption's words, averaged over captions. Logits skip padding."""
    real = captions != PAD
    total = functional.cross_entropy(logits, captions[real], reduction="sum")
    return step_mean(total, real[..., 0].sum())


class TorchNetwork:
    """Behind the NumPy protocol, so that training searches as captioning does."""

    def __init__(self, network: EncoderDecoder) -> None:
        self._network = network
        self._device = next(network.parameters()).device

    @torch.no_grad()
    def encode(self, streams: Arrays, mask: Array) -> tuple[Arrays, Arrays]:
        real = torch.as_tensor(mask, device=self._device)
        memory, state = self._network.encode(self._tensors(streams), real)
        return _arrays(memory), _arrays(state)

    @torch.no_grad()
    def step(self, memory: Arrays, state: Arrays, tokens: Array) -> tuple[Floats, Arrays]:
        encoded, words = self._tensors(memory), torch.as_tensor(tokens, device=self._device)
        step = self._network.step(encoded, self._tensors(state), words)
        scores = self._network.logits(encoded, step.output).log_softmax(-1)
        return scores.cpu().numpy(), _arrays(step.state)

    def _tensors(self, arrays: Arrays) -> Tensors:
        return {name: torch.as_tensor(value, device=self._device) for name, value in arrays.items()}


def _arrays(tensors: Tensors) -> Arrays:
    return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}


def sample_tokens(logits: Tensor) -> Tensor:
    """One for each row; torch.multinomial makes a random number for every word of every row."""
    cumulative = logits.float().softmax(-1).cumsum(-1)
    drawn = torch.searchsorted(cumulative, torch.rand_like(cumulative[:, :1]))[:, 0]
    return drawn.clamp_max(logits.shape[-1] - 1)
