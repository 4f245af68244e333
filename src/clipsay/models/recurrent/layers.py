"""The layers that both papers' models are built from."""

import torch
from torch import Tensor, nn

from clipsay.models.recurrent.gradients import StepLinear, step_linear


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


class Dropout(nn.Dropout):
    """Four choices from each random number. On a CPU, torch's own draws one each, on one thread."""

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and self.p and input.is_cpu):
            return super().forward(input)
        bits = torch.empty(input.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
        draws = bits.view(torch.int16)[: input.numel()].view(input.shape)
        kept = draws >= int(self.p * 2**16) - 2**15
        return input * kept.to(input.dtype).div_(1 - self.p)


class _Cell(nn.RNNCellBase):
    """On (..., width), with torch's equations, and gradients that can be deferred."""

    def _products(self, inputs: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        return (
            step_linear(inputs, self.weight_ih, self.bias_ih),
            step_linear(hidden, self.weight_hh, self.bias_hh),
        )


class Lstm(_Cell):
    def __init__(self, input_width: int, width: int) -> None:
        super().__init__(input_width, width, bias=True, num_chunks=4)

    def forward(self, inputs: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        gates = torch.add(*self._products(inputs, hidden))
        input_gate, forget_gate, candidate, output_gate = gates.chunk(4, -1)
        cell = forget_gate.sigmoid() * cell + input_gate.sigmoid() * candidate.tanh()
        return output_gate.sigmoid() * cell.tanh(), cell


class Gru(_Cell):
    def __init__(self, input_width: int, width: int) -> None:
        super().__init__(input_width, width, bias=True, num_chunks=3)

    def forward(self, inputs: Tensor, hidden: Tensor) -> Tensor:
        parts = [2 * self.hidden_size, self.hidden_size]
        x, h = (torch.split(each, parts, -1) for each in self._products(inputs, hidden))
        reset, update = (x[0] + h[0]).sigmoid().chunk(2, -1)
        candidate = torch.tanh(x[1] + reset * h[1])
        return candidate + update * (hidden - candidate)


class BidirectionalEncoder(nn.Module):
    """Two GRUs over (clips, frames, width), with padding last (Shi et al. Eq. 1)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.onward = nn.GRU(width, width, batch_first=True)
        self.back = nn.GRU(width, width, batch_first=True)

    def forward(self, frames: Tensor, mask: Tensor) -> Tensor:
        """Gives (clips, frames, 2 * width)."""
        # Only the real frames are reversed, so that neither direction reads padding before them.
        positions = torch.arange(mask.shape[1], device=mask.device)
        mirror = torch.where(mask, mask.sum(1, keepdim=True) - 1 - positions, positions)
        mirror = mirror[..., None].expand_as(frames)
        back = self.back(frames.gather(1, mirror))[0].gather(1, mirror)
        return torch.cat([self.onward(frames)[0], back], -1)


class AdditiveAttention(nn.Module):
    """One network for any number of streams, each of which gets its own weights (THVC Eq. 2)."""

    def __init__(self, value_width: int, query_width: int, width: int) -> None:
        super().__init__()
        self.key = StepLinear(value_width, width)  # Applied once a clip, by the encoder.
        self.query = StepLinear(query_width, width, bias=False)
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
