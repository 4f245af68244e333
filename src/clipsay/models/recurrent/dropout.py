"""Dropout that draws four choices from each random number."""

import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    """On a CPU, torch's own draws a number for each value, on one thread."""

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and self.p and input.is_cpu):
            return super().forward(input)
        bits = torch.empty(input.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
        draws = bits.view(torch.int16)[: input.numel()].view(input.shape)
        kept = draws >= int(self.p * 2**16) - 2**15
        return input * kept.to(input.dtype).div_(1 - self.p)
