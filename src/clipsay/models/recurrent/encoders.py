"""The two video encoders of Shi et al. Both read (clips, frames, width), padding last."""

import torch
from torch import Tensor, nn

from clipsay.models.recurrent.cells import Gru, binary
from clipsay.models.recurrent.gradients import deferred_gradients


class BidirectionalEncoder(nn.Module):
    """Eq. 1."""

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


class BoundaryEncoder(nn.Module):
    """A GRU over each chunk of like frames, and another over the chunks (section 3.2.2)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.lower, self.upper = Gru(width, width), Gru(width, width)
        self.detect = nn.Linear(2 * width, 1)

    @deferred_gradients()
    def forward(self, frames: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Gives the last state (clips, width), and a 1 for each frame that opens a new chunk."""
        first, *rest = frames.unbind(1)
        video = torch.zeros_like(first, dtype=self.detect.weight.dtype)
        chunk, boundaries = self.lower(first, video), [video[:, :1]]
        for frame, real in zip(rest, mask[..., None].unbind(1)[1:], strict=True):
            boundary = binary(self.detect(torch.cat([frame, chunk], -1))) * real  # Eq. 20
            video = video + boundary * (self.upper(chunk, video) - video)  # Eq. 22
            chunk = torch.where(real, self.lower(frame, (1 - boundary) * chunk), chunk)  # 19, 21
            boundaries.append(boundary)
        return self.upper(chunk, video), torch.cat(boundaries, -1)
