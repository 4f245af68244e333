"""Recurrent cells on (..., width), with torch's equations and gradients that can be deferred."""

import torch
from torch import Tensor, nn

from clipsay.models.recurrent.stepping import step_linear


class _Cell(nn.RNNCellBase):
    def _products(self, inputs: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        return (
            step_linear(inputs, self.weight_ih, self.bias_ih),
            step_linear(hidden, self.weight_hh, self.bias_hh),
        )


class Lstm(_Cell):
    def __init__(self, input_width: int, width: int) -> None:
        super().__init__(input_width, width, bias=True, num_chunks=4)

    def forward(self, inputs: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        write, keep, candidate, show = torch.add(*self._products(inputs, hidden)).chunk(4, -1)
        cell = keep.sigmoid() * cell + write.sigmoid() * candidate.tanh()
        return show.sigmoid() * cell.tanh(), cell


class Gru(_Cell):
    def __init__(self, input_width: int, width: int) -> None:
        super().__init__(input_width, width, bias=True, num_chunks=3)

    def forward(self, inputs: Tensor, hidden: Tensor) -> Tensor:
        parts = [2 * self.hidden_size, self.hidden_size]
        read, recalled = (torch.split(each, parts, -1) for each in self._products(inputs, hidden))
        reset, keep = (read[0] + recalled[0]).sigmoid().chunk(2, -1)
        candidate = torch.tanh(read[1] + reset * recalled[1])
        return candidate + keep * (hidden - candidate)


def binary(logits: Tensor) -> Tensor:
    """0 or 1, with the gradient of the sigmoid that it rounds: the straight-through estimator."""
    soft = logits.float().sigmoid()
    return (soft > 0.5).to(soft.dtype) + (soft - soft.detach())
