"""Whether anything happens from one picture to the next, besides noise and a ticking clock."""

import math

import numpy as np
from numpy.typing import NDArray

from clipsay.video.footage import Pixels

SIDE = 128  # pixels of the pictures compared, at which a distant person still covers a few

Levels = NDArray[np.int16]
Mask = NDArray[np.bool_]

_CELL = 4  # pixels a side
_CELLS = SIDE // _CELL
_VALUES = _CELL * _CELL * 3  # in a cell
_FAINTEST, _PLAIN = 16, 60  # levels of 255: a change that counts without noise, and with any
_IN_THE_DARK, _CONTRAST = 6, 0.2  # the same in dim light: the least levels, and share of it
_NOISE_FACTOR = 4.5  # of the usual difference between neighbours, which is 1.1 deviations
_EXPOSURE = 10  # levels by which the whole picture may drift
_LEAST = 80  # levels beyond that, over all pixels and colours together
_LEARNING, _BUSY = 0.15, 0.6  # a cell is busy after about six seconds of change
_MEMORY, _UNUSUAL = 0.95, 2  # a busy cell's usual change: what a second keeps, and what exceeds it
_MOST_BUSY = 0.03  # of the cells; more is a subject, and no counter or cursor
_LINE, _MARGIN = 5, 7  # cells: the height of a line of text, and how far in an overlay may be
_DIGITS = 8  # cells: the width of all that changes in a clock, and of a short sentence
_SOLID = 0.5  # of a cell; a thing may fill more, but a digit's strokes do not
_TICK = 0.5  # seconds at least between two changes of a clock


class MotionDetector:
    """Compares each picture with the last one that changed, so slow movement adds up."""

    def __init__(self) -> None:
        self._reference: Levels | None = None
        self._previous = np.zeros((SIDE, SIDE, 3), np.int16)
        self._activity = np.zeros((_CELLS, _CELLS))  # the share of recent seconds with a change
        self._this_second = np.zeros((_CELLS, _CELLS))  # the largest change
        self._usual = np.zeros((_CELLS, _CELLS))  # the same, of recent seconds
        self._ignored = np.zeros((_CELLS, _CELLS))  # changes up to this size
        self._ticked = np.zeros((_CELLS, _CELLS), bool)  # since the last motion
        self._at_last_motion = self._previous
        self._second, self._ticked_at = 0, -math.inf

    def __call__(self, time: float, pixels: Pixels) -> float:
        """The share of the picture in which something happened."""
        picture = pixels.astype(np.int16)
        previous, self._previous = self._previous, picture
        if self._reference is None:
            self._reference, self._at_last_motion = picture.copy(), picture
        if int(time) != self._second:
            self._second = int(time)
            self._learn()
        excess = _excess(self._reference, picture)
        if excess.max() <= 0:
            return 0.0
        amounts = _by_cell(np.maximum(excess, 0))
        np.maximum(self._this_second, amounts, out=self._this_second)
        cells, new = amounts > 0, amounts > self._ignored
        is_slight = amounts[new].sum() < _LEAST
        if not is_slight and not self._is_clock(time, new, excess, previous, picture):
            self._reference, self._at_last_motion = picture.copy(), picture
            self._ticked[:] = False
            return float(new.mean())
        if (absorbed := cells & ~new if is_slight else cells).any():
            np.copyto(self._reference, picture, where=_spread(absorbed))
        return 0.0

    def _learn(self) -> None:
        """A small place that never rests holds a counter, a cursor or a leaf.

        A much larger change there still counts, as when a bird lands among the leaves.
        """
        self._activity += _LEARNING * ((self._this_second > 0) - self._activity)
        self._usual = np.maximum(_MEMORY * self._usual, self._this_second)
        self._this_second[:] = self._ignored[:] = 0
        busy = self._activity > _BUSY
        if busy.mean() <= _MOST_BUSY:
            for row, column in np.argwhere(busy):
                near = np.s_[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
                most = _UNUSUAL * self._usual[near].max() + _LEAST
                self._ignored[near] = self._ignored[near].clip(min=most)

    def _is_clock(self, time: float, cells: Mask, excess: Levels, old: Levels, new: Levels) -> bool:
        """Marks turn into other marks, all at once, on one line at the edge or beside a counter."""
        rows, may_tick = cells.max(1), self._ignored.max(1) > 0
        may_tick[:_MARGIN] = may_tick[-_MARGIN:] = True
        if time < self._ticked_at + _TICK or rows.sum() > _LINE or not may_tick[rows].all():
            return False
        changed = (excess > 0) & _spread(cells)
        steps = np.abs(new - old)[changed]
        if np.mean(steps > _FAINTEST / 2) < 0.4:
            return False
        if np.abs(_by_cell(new - old))[cells].max() > _SOLID * steps.max() * _VALUES:
            return False
        down, across, _ = changed.nonzero()
        box = tuple(slice(max(each.min() - 2, 0), each.max() + 3) for each in (down, across))
        if min(np.ptp(each[box], (0, 1)).max() for each in (old, new)) < steps.max() / 2:
            return False
        self._ticked_at = time
        self._ticked |= cells
        return not self._is_writing()

    def _is_writing(self) -> bool:
        """A clock keeps its place. Subtitles are wider, and typing spreads over what was blank."""
        cells = self._at_last_motion[..., 1].reshape(_CELLS, _CELL, _CELLS, _CELL)
        marked = self._ticked & (np.ptp(cells, (1, 3)) > _FAINTEST)
        width = self._ticked.any(0).sum()
        return bool(width > _DIGITS or width > marked.any(0).sum() + 1)


def _excess(old: Levels, new: Levels) -> Levels:
    """By how much each value has changed more than noise would change it."""
    difference = new - old
    rows = difference[::8, :, 1]
    drift = min(max(int(rows.mean()), -_EXPOSURE), _EXPOSURE)
    # Noise differs between pixels that are near each other, and what moves mostly does not.
    noise = float(np.abs(rows[:, 2:] - rows[:, :-2]).clip(max=_FAINTEST).mean())
    faintest = min(max(_CONTRAST * float(new[::8, :, 1].mean()), _IN_THE_DARK), _FAINTEST)
    difference -= drift
    sizes = np.abs(difference)
    # Noise cancels out over a cell, so there a fainter change counts.
    is_even = np.abs(_by_cell(difference)) > (faintest + noise) * _VALUES
    excess: Levels = sizes - int(min(faintest + _NOISE_FACTOR * noise, _PLAIN))
    if is_even.any():
        np.copyto(excess, sizes - int(faintest), where=_spread(is_even))
    return excess


def _by_cell(values: Levels) -> Levels:
    rows = values.reshape(_CELLS, _CELL, -1).sum(1, np.int16)
    return np.asarray(rows.reshape(_CELLS, _CELLS, -1).sum(2, np.int16))


def _spread(cells: Mask) -> Mask:
    """From cells to their pixels."""
    return cells.repeat(_CELL, 0).repeat(_CELL, 1)[..., None]
