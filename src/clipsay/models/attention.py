"""Additive attention over frames."""

import torch
from torch import Tensor, nn


class AdditiveAttention(nn.Module):
    """One network for any number of streams, each of which gets its own weights (THVC Eq. 2)."""

    def __init__(self, value_width: int, query_width: int, width: int) -> None:
        super().__init__()
        self.key = nn.Linear(value_width, width)  # Applied once a clip, by the encoder.
        self.query = nn.Linear(query_width, width, bias=False)
        self.score = nn.Linear(width, 1, bias=False)

    def forward(
        self, query: Tensor, keys: Tensor, values: Tensor, mask: Tensor
    ) -> tuple[Tensor, Tensor]:
        """query: (clips, sentences, width); keys, values: (clips, streams, frames, width).

        Gives the streams side by side, and the weights (clips, sentences, streams, frames).
        """
        hidden = torch.tanh(keys[:, :, None] + self.query(query)[:, None, :, None])
        scores = self.score(hidden)[..., 0].masked_fill(~mask[:, None, None], -torch.inf)
        weights = scores.softmax(-1)
        return (weights @ values).transpose(1, 2).flatten(2), weights.transpose(1, 2)
