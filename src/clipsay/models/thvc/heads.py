"""The auxiliary heads (section 3.2)."""

from torch import Tensor, nn
from torch.nn import functional

from clipsay.models.means import masked_mean, mean_frame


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
