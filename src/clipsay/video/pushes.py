"""Finds pushes, in which the new picture slides in and the old one out.

Everything moves one way at one speed, by one whole picture. A pan may do that too, but has no seam.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from clipsay.video.snapshots import THUMBNAIL

Greys = NDArray[np.float32]  # (frames, side, side)

_SHIFTS = np.arange(-14, 15)  # rows that a picture may move in a step
_ROWS = np.arange(THUMBNAIL)
_DIAGONALS = np.subtract.outer(_ROWS, _ROWS).reshape(-1, 1) == _SHIFTS
_ALONG_DIAGONALS = (_DIAGONALS / _DIAGONALS.sum(0)).astype(np.float32)


def find_pushes(greys: Greys) -> Iterator[tuple[int, int]]:
    """The frames on either side of each."""
    for turned in (greys, greys.swapaxes(1, 2)):
        shifts = _shifts(turned)
        for frames, rises in ((turned, shifts), (turned[:, ::-1], -shifts)):
            ends = np.flatnonzero(np.diff(rises > 0, prepend=False, append=False))
            for first, last in ends.reshape(-1, 2).tolist():
                if last - first >= 3 and _is_push(frames[first + 1 : last], rises[first:last]):
                    yield first, last


def _shifts(greys: Greys) -> NDArray[np.int64]:
    """By how many rows each frame has moved up, where that explains much of its change."""
    squares = np.square(greys).sum(2)
    distances = squares[:-1, :, None] + squares[1:, None] - 2 * greys[:-1] @ greys[1:].mT
    errors = distances.reshape(-1, THUMBNAIL**2) @ _ALONG_DIAGONALS
    is_clear = errors.min(1) + THUMBNAIL < 0.6 * errors[:, len(_SHIFTS) // 2]
    return np.where(is_clear, _SHIFTS[errors.argmin(1)], 0)


def _is_push(between: Greys, rises: NDArray[np.int64]) -> bool:
    if not 0.7 < rises.sum() / THUMBNAIL < 1.4 or np.ptp(rises[1:-1]) > 1 + 0.2 * rises.mean():
        return False
    edges = np.abs(np.diff(between, axis=1)).mean(2)
    seams = THUMBNAIL * (1 - rises.cumsum()[:-1] / rises.sum()) - 1
    at_seam = edges * (np.abs(_ROWS[:-1] - seams[:, None]) < 2.5)
    return bool(np.mean(at_seam.max(1) > 0.9 * edges.max(1)) > 0.55)
