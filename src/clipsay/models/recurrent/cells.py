"""Recurrent cells on (..., width), with torch's equations and gradients that can be deferred."""

import torch
from torch import Tensor, nn

from clipsay.models.recurrent.gradients import step_linear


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


def binary(logits: Tensor) -> Tensor:
    """0 or 1, with the gradient of the sigmoid that it rounds: the straight-through estimator."""
    soft = logits.float().sigmoid()
    return (soft > 0.5).to(soft.dtype) + (soft - soft.detach())
