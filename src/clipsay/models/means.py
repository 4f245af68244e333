"""Means that skip padding: over frames, and over a step that several processes may share."""

import torch
from torch import Tensor, distributed


def mean_frame(frames: Tensor, mask: Tensor) -> Tensor:
    """Of each clip's real frames: (clips, frames, width) to (clips, width)."""
    return (frames * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


def masked_mean(values: Tensor, mask: Tensor | None = None) -> Tensor:
    """Of the values where `mask` is true, or of them all; zero if there are none."""
    mask = torch.ones_like(values, dtype=torch.bool) if mask is None else mask
    return step_mean((values.float() * mask).sum(), mask.sum())


def step_mean(total: Tensor, count: Tensor) -> Tensor:
    """`total / count` over the whole step, so that several processes learn what one would."""
    if not (distributed.is_available() and distributed.is_initialized()):
        return total / count.clamp_min(1)
    sums = torch.stack([total.detach(), count.to(total)])
    distributed.all_reduce(sums)
    # The processes' gradients will be averaged, where their sum is wanted.
    own_gradient = distributed.get_world_size() * (total - total.detach())
    return (sums[0] + own_gradient) / sums[1].clamp_min(1)
