"""Finds cuts: changes of picture that motion does not explain, and that stand out and last."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from clipsay.video.footage import Pixels

THUMBNAIL = 32  # pixels a side

# Chosen on MSR-VTT's training clips.
_THRESHOLD = 0.3
_NEARBY = 0.45  # seconds either side, which hold the next frame even at three frames a second
_BLOCK = 8  # pixels a side that move as one
_REACH = 4  # pixels that a block may move
_NOISE = 6  # levels of 255
_SAME_COLOURS = 0.08  # share of recoloured pixels under which it is not worth matching blocks


class Still(Protocol):
    @property
    def time(self) -> float: ...
    @property
    def thumbnail(self) -> Pixels: ...


S = TypeVar("S", bound=Still)


@dataclass(frozen=True)
class _Step:
    still: Still
    change: float  # since the still before


def mark_cuts(stills: Iterable[S]) -> Iterator[tuple[S, bool]]:
    """Each still, about half a second late, and whether a new shot starts with it."""
    past: deque[_Step] = deque()
    ahead: deque[_Step] = deque()
    waiting: deque[S] = deque()

    def judge() -> tuple[S, bool]:
        step = ahead.popleft()
        while len(past) > 1 and past[0].still.time < step.still.time - _NEARBY:
            past.popleft()
        is_cut = step.change > _THRESHOLD and _is_cut(past, step, ahead)
        past.append(step)
        return waiting.popleft(), is_cut

    for still in stills:
        step = _Step(still, _change(ahead[-1].still, still) if ahead else 0.0)
        while len(ahead) > 1 and ahead[0].still.time < still.time - _NEARBY:
            yield judge()
        ahead.append(step)
        waiting.append(still)
    while ahead:
        yield judge()


def _is_cut(past: Sequence[_Step], step: _Step, ahead: Sequence[_Step]) -> bool:
    # The largest change nearby, not the mean, which repeated frames would drag to zero.
    before = max(other.change for other in past)
    after = max((other.change for other in ahead), default=0.0)
    is_peak = before < step.change >= after
    if not is_peak or step.change - (before + after) / 4 <= _THRESHOLD:
        return False
    # After a flash, or someone crossing the lens, the old picture is back.
    across = [(past[0], step), (past[-1], ahead[-1] if ahead else step)]
    return all(_change(old.still, new.still) > _THRESHOLD for old, new in across)


def _change(before: Still, after: Still) -> float:
    """Near 0 within a scene, however it moves, and mostly over 0.5 between two scenes."""
    pair = np.stack([before.thumbnail, after.thumbnail])
    lit = pair.max(axis=0) > _NOISE
    inside = np.outer(lit.any(axis=(1, 2)), lit.any(axis=(0, 2)))  # black bars never change
    colours = pair[:, inside]
    if not colours.size or (recoloured := _recoloured(colours)) < _SAME_COLOURS:
        return 0.0
    residual = _unexplained(pair.astype(np.int16)) / colours[0].size
    return float(np.sqrt(recoloured * residual / (colours.std(axis=1).mean() + _NOISE)))


def _recoloured(colours: Pixels) -> float:
    """The share of pixels that must change colour, wherever they are. colours: (2, pixels, 3)."""
    old, new = (np.bincount(bins, minlength=512) for bins in (colours >> 5) @ [64, 8, 1])
    return float(np.abs(old - new).sum() / (2 * old.sum()))


def _unexplained(pair: NDArray[np.int16]) -> int:
    """The difference that is left when each block is compared with where it fits best."""
    old = np.pad(pair[0], [(_REACH, _REACH), (_REACH, _REACH), (0, 0)], mode="edge")
    new = pair[1].reshape(THUMBNAIL, -1)
    moved = sliding_window_view(old.reshape(len(old), -1), new.shape)[:, ::3]
    blocks = THUMBNAIL // _BLOCK
    errors = np.abs(moved - new).reshape(-1, blocks, _BLOCK, blocks, _BLOCK * 3)
    return int(errors.sum(axis=2, dtype=np.int16).sum(axis=3).min(axis=0).sum())
