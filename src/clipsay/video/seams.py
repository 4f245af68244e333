"""Finds pushes and straight wipes by their seam, however much the two scenes move.

The seam is an edge from one side of the picture to the other, which crosses it at an even pace.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from clipsay.video.footage import Seconds
from clipsay.video.motion import SIDE
from clipsay.video.snapshots import Snapshot

# Chosen on MSVD's training clips, in which what passes by in a pan is mostly under 0.36.
_MOVING, _SEAM = 0.3, 0.42  # strengths of an edge: to be followed, and to count as the seam
_SEEN = 0.55  # the least share of the snapshots on the way that show it
_QUICKEST, _SLOWEST = 0.3, 3.2  # seconds for the crossing


def find_seams(window: Sequence[Snapshot]) -> Iterator[tuple[int, int]]:
    """The snapshots on either side of each crossing."""
    times = np.array([snapshot.time for snapshot in window])
    for edges in np.stack([snapshot.edges for snapshot in window], 1):
        near = np.maximum.reduce([np.roll(edges, shift, 1) for shift in (-1, 0, 1)])
        edges[1:-1] -= np.minimum(near[:-2], near[2:])  # A door frame or a black bar stays put.
        peaks = edges.max(1)
        paths = _paths(times, edges.argmax(1), peaks > _MOVING)
        yield from _crossings(paths, near > np.maximum(0.6 * peaks[:, None], _SEAM))


def _paths(times: Seconds, places: NDArray[np.intp], known: NDArray[np.bool_]) -> NDArray[np.intp]:
    """(paths, snapshots): where an edge would be, going by each two known places far apart."""
    pairs = np.outer(known, known) & (abs(places - places[:, None]) > SIDE / 3)
    one, other = np.triu(pairs).nonzero()
    pace = (places[other] - places[one]) / (times[other] - times[one])
    paths = places[one, None] + pace[:, None] * (times - times[one, None])
    seconds = SIDE / abs(pace)
    return np.asarray(paths[(seconds > _QUICKEST) & (seconds < _SLOWEST)].round(), np.intp)


def _crossings(paths: NDArray[np.intp], is_seam: NDArray[np.bool_]) -> Iterator[tuple[int, int]]:
    """The best of the paths that overlap. is_seam: (snapshots, SIDE)."""
    inside = (paths > 2) & (paths < SIDE - 3)
    seen = (is_seam[np.arange(len(is_seam)), paths.clip(0, SIDE - 1)] & inside).sum(1)
    is_whole = (seen > 2) & ~inside[:, 0] & ~inside[:, -1]
    shares = is_whole * (seen - 1) / inside.sum(1).clip(1)
    while shares.max(initial=0) > _SEEN:
        crossing = inside[shares.argmax()]
        first, *_, last = np.flatnonzero(crossing).tolist()
        yield first - 1, last + 1
        shares[(inside & crossing).any(1)] = 0
