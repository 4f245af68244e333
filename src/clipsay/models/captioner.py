"""What every architecture gives to training, search and export."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from clipsay.models.means import step_mean
from clipsay.runtime.config import ModelConfig
from clipsay.text.vocabulary import PAD, START

Tensors = dict[str, Tensor]


@dataclass(frozen=True)
class Batch:
    """Several captions of each of several clips, so that a clip is encoded once for them all."""

    streams: Tensors  # (clips, frames, width)
    mask: Tensor  # (clips, frames): true where a frame is real.
    captions: Tensor  # (clips, captions, words), each with its end mark, then padding.
    labels: Tensors  # (clips, labels), for each stream with an auxiliary head.

    @property
    def previous(self) -> Tensor:
        """The word before each of `captions`."""
        return functional.pad(self.captions[..., :-1], (1, 0), value=START)


class Step(NamedTuple):
    output: Tensor  # (clips, sentences, width), which `Captioner.logits` reads.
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


class Captioner(Trainable):
    """`encode` and `step` have the shapes of `runtime.protocol.Network`."""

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


def caption_loss(logits: Tensor, captions: Tensor) -> Tensor:
    """Cross-entropy summed over a caption's words, averaged over captions. Logits skip padding."""
    real = captions != PAD
    total = functional.cross_entropy(logits, captions[real], reduction="sum")
    return step_mean(total, real[..., 0].sum())
