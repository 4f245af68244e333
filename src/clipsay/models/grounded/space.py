"""The backbones' spaces side by side, each centred, since frames and text lie in separate cones."""

from dataclasses import dataclass

import numpy as np

from clipsay.arrays import Array, Floats, unit


@dataclass(frozen=True)
class Space:
    widths: Array  # Of each backbone's part of a vector. The first backbone is the strongest.
    centre: Floats  # The mean training frame.

    def parts(self, vectors: Array) -> list[Array]:
        return np.split(vectors, np.cumsum(self.widths)[:-1], -1)

    def unit(self, vectors: Array) -> Floats:
        """Each backbone's part at length one."""
        return np.concatenate([unit(part) for part in self.parts(vectors)], -1)

    def place(self, streams: list[Floats]) -> Floats:
        """From each backbone's (frames, width) to (frames, all widths)."""
        return np.concatenate([unit(stream) for stream in streams], -1) - self.centre

    def cosines(self, ours: Floats, theirs: Floats) -> Floats:
        """Of unit vectors (..., width) with (many, width), in each part: (..., many, parts)."""
        pairs = zip(self.parts(ours), self.parts(theirs), strict=True)
        return np.stack([one @ other.T for one, other in pairs], -1)
