"""From a backbone's features to the decoder's (THVC sections 3.1 and 3.2)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from clipsay.models.means import masked_mean, mean_frame


class Standardise(nn.Module):
    """Gives a stream zero mean and unit variance, by statistics of the training set."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("deviation", torch.ones(()))

    def fit(self, frames: Tensor) -> None:
        self.mean.copy_(frames.mean(0))
        self.deviation.copy_((frames - self.mean).square().mean().sqrt().clamp_min(1e-3))

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.mean) / self.deviation


class AuxiliaryHead(nn.Module):
    """An MLP shared by the frames (Fig. 4). The decoder reads its hidden layer."""

    def __init__(self, width: int, labels: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(width, width)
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
