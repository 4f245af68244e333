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
        self, query: Tensor, keys: Tensor, values: Tensor, mask: Tensor, clip: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """query: (clips, sentences, width); keys, values: (clips, streams, frames, width).

        Gives the streams side by side, and the weights (clips, sentences, streams, frames).
        With `clip`, which gives each row's clip in rising order, rows replace the first two axes.
        """
        if clip is None:
            weights = self._weights(query, keys[:, None], mask[:, None])
            return _weighted_sum(weights, values), weights
        weights = self._weights(query, keys.index_select(0, clip), mask[clip])
        # The weights go to their clips: to bring the values to each row would copy far more.
        sentence = torch.arange(len(clip), device=clip.device) - torch.searchsorted(clip, clip)
        sentences = int(sentence.max()) + 1
        slot = clip * sentences + sentence
        grid = weights.new_zeros(len(values) * sentences, *weights.shape[1:])
        grid = grid.index_copy(0, slot, weights).view(-1, sentences, *weights.shape[1:])
        return _weighted_sum(grid, values).flatten(0, 1).index_select(0, slot), weights

    def _weights(self, query: Tensor, keys: Tensor, mask: Tensor) -> Tensor:
        hidden = (keys + self.query(query)[..., None, None, :]).tanh_()
        scores: Tensor = self.score(hidden).squeeze(-1)
        return scores.masked_fill(~mask[..., None, :], -torch.inf).softmax(-1)


def _weighted_sum(weights: Tensor, values: Tensor) -> Tensor:
    return (weights.transpose(1, 2) @ values).transpose(1, 2).flatten(2)
