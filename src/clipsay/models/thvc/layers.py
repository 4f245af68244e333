"""THVC's auxiliary heads (section 3.2) and context gates (3.3). Every tensor is (..., width)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from clipsay.models.network import masked_mean, mean_frame
from clipsay.models.recurrent.gradients import StepLinear


class AuxiliaryHead(nn.Module):
    """An MLP shared by the frames (Fig. 4). The decoder reads its hidden layer."""

    def __init__(self, width: int, labels: int) -> None:
        super().__init__()
        self.hidden = StepLinear(width, width)
        self.classify = nn.Linear(width, labels)

    def forward(self, features: Tensor) -> Tensor:
        """features: (clips, frames, width)."""
        return functional.relu(self.hidden(features))

    def loss(self, refined: Tensor, mask: Tensor, labels: Tensor) -> Tensor:
        """Eq. 10. The layer is linear, so the mean frame's logits are the frames' mean logits."""
        logits = self.classify(mean_frame(refined, mask))
        return masked_mean(
            functional.binary_cross_entropy_with_logits(logits, labels, reduction="none")
        )


class RunningMemory(NamedTuple):
    """What the gates have let through so far, kept apart from the decoder's own state."""

    visual: Tensor  # M_v, as wide as the streams together.
    language: Tensor  # M_l

    def updated(self, source: Tensor, target: Tensor, steps: Tensor) -> "RunningMemory":
        return RunningMemory(
            self.visual + source.detach() / steps, self.language + target.detach() / steps
        )


class StreamGate(nn.Module):
    """Weighs appearance, motion and objects against each other (Eq. 3)."""

    def __init__(self, visual_width: int, word_width: int, width: int) -> None:
        super().__init__()
        self.narrow = StepLinear(2 * visual_width + word_width, width)
        self.widen = StepLinear(width, visual_width)

    def forward(self, attended: Tensor, memory: RunningMemory) -> Tensor:
        return torch.sigmoid(self.widen(self.narrow(torch.cat([attended, *memory], -1))))


class SourceTargetGate(nn.Module):
    """Weighs what the video shows against what the sentence so far suggests (Eq. 5)."""

    def __init__(self, visual_width: int, word_width: int, width: int) -> None:
        super().__init__()
        self.narrow = StepLinear(visual_width + word_width, width)
        self.source = StepLinear(width, visual_width)
        self.target = StepLinear(width, word_width)

    def forward(self, visual: Tensor, word: Tensor, memory: RunningMemory) -> tuple[Tensor, Tensor]:
        context = torch.cat([visual + memory.visual, word + memory.language], -1)
        hidden = torch.tanh(self.narrow(context))
        return torch.sigmoid(self.source(hidden)), torch.sigmoid(self.target(hidden))
