"""Finds where one scene's colours give way to another's by any effect but a cut that was found.

A whip pan does that too. So this starts no shot, but it keeps doubtful footage out of a clip.
"""

from bisect import bisect_left, insort
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from clipsay.video.cuts import histogram
from clipsay.video.footage import Span
from clipsay.video.snapshots import THUMBNAIL, Snapshot

# Chosen on MSVD's training clips. Distances are 0 for the same colours, and 1 for none in common.
_RUNS = ((4, 6), (7, 7), (11, 10), (16, 10), (22, 10))  # steps of a change, and on either side
_LONGEST = 3.5  # seconds of a change
_NEW_COLOURS = 0.3
_WITHIN, _BY_CUT = 0.4, 0.8  # the most of a change that is also seen beside it, or at a cut
_STEP_COST = 0.006  # so that a run which holds no more of the change does not win
_EASING = 0.25  # of a change's length: its faint start, and its faint end


class Novelty:
    def __init__(self) -> None:
        most = max(length + 2 * side for length, side in _RUNS) + 1
        self._times, self._cuts = deque[float](maxlen=most), deque[float](maxlen=most)
        self._colours = deque[NDArray[np.float64]](maxlen=most)
        self._runs: list[tuple[float, Span]] = []

    def measure(self, snapshots: Iterable[Snapshot]) -> Iterator[Snapshot]:
        """Passes the snapshots on. Their cuts must be marked."""
        for snapshot in snapshots:
            self._times.append(snapshot.time)
            self._colours.append(np.sqrt(histogram(snapshot.thumbnail) / THUMBNAIL**2))
            self._cuts.append(self._distance(-2, -1) if snapshot.starts_shot else 0)
            for length, side in _RUNS:
                if length + 2 * side < len(self._times):
                    self._try(-1 - side - length, -1 - side, side)
            yield snapshot

    def changes(self) -> list[Span]:
        """In order. Of the runs that overlap, the one that stands out most."""
        kept: list[Span] = []
        for _, (start, end) in sorted(self._runs, reverse=True):
            at = bisect_left(kept, (start, end))
            if not any(start <= b and a <= end for a, b in kept[max(at - 1, 0) : at + 1]):
                insort(kept, (start, end))
        return [(a - _EASING * (b - a), b + _EASING * (b - a)) for a, b in kept]

    def _try(self, first: int, last: int, side: int) -> None:
        span, before, after = (self._times[first], self._times[last]), first - side, last + side
        if (across := self._distance(first, last)) < _NEW_COLOURS or span[1] - span[0] > _LONGEST:
            return
        across = min(across, self._distance(before, last), self._distance(first, after))
        within = (self._distance(before, first) + self._distance(last, after)) / 2
        by_cut = max(self._cuts[n + 1] for n in range(first, last))
        if across > max(_NEW_COLOURS, within / _WITHIN, by_cut / _BY_CUT):
            self._runs.append((across - within - _STEP_COST * (last - first), span))

    def _distance(self, one: int, other: int) -> float:
        """Hellinger's, squared."""
        return 1 - float(self._colours[one] @ self._colours[other])
