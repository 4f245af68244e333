"""Finds cuts: changes of picture that motion does not explain, and that stand out and last."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from clipsay.video.footage import Pixels
from clipsay.video.snapshots import STILL, THUMBNAIL, Snapshot

# Chosen on MSR-VTT's training clips.
_THRESHOLD = 0.3
_NEARBY = 0.45  # seconds either side, which hold the next frame even at three frames a second
_BLOCK = 8  # pixels a side that move as one
_REACH = 4  # pixels that a block may move
_NOISE = 6  # levels of 255
_SAME_COLOURS = 0.08  # share of recoloured pixels under which it is not worth matching blocks

_SLIDE = 1.25  # seconds for which a slide is on show, at least
_SLIDE_AREA = 0.01  # the least share of the picture that changes with it
_PLAIN = 0.4  # the least share of it that is plain background
_REPLACED = 0.2  # the least share of its marks that go, and of the next one's that come
_MARK = 24  # levels between neighbouring pixels


@dataclass
class _Step:
    previous: Snapshot
    snapshot: Snapshot

    @cached_property
    def change(self) -> float:
        if not self.snapshot.motion:
            return 0.0
        return scene_change(self.previous.thumbnail, self.snapshot.thumbnail)


def mark_cuts(snapshots: Iterable[Snapshot]) -> Iterator[Snapshot]:
    """Each snapshot, about a second late, with `starts_shot` set."""
    past: deque[_Step] = deque()
    ahead: deque[_Step] = deque()

    def judge() -> Snapshot:
        step = ahead.popleft()
        snapshot = step.snapshot
        while len(past) > 1 and past[0].snapshot.time < snapshot.time - _SLIDE:
            past.popleft()
        if snapshot.motion:
            snapshot.starts_shot = _is_cut(past, step, ahead) or _is_new_slide(past, step, ahead)
        past.append(step)
        return snapshot

    for new in snapshots:
        while len(ahead) > 1 and ahead[0].snapshot.time < new.time - _SLIDE:
            yield judge()
        ahead.append(_Step(ahead[-1].snapshot if ahead else new, new))
    while ahead:
        yield judge()


def _is_cut(past: Sequence[_Step], step: _Step, ahead: Sequence[_Step]) -> bool:
    if scene_change(step.previous.thumbnail, step.snapshot.thumbnail, _THRESHOLD) <= _THRESHOLD:
        return False
    earlier, later = _nearby([*reversed(past)], step), _nearby([*ahead], step)
    # The largest change nearby, not the mean, which repeated frames would drag to zero.
    before, after = (max((s.change for s in side), default=0.0) for side in (earlier, later))
    is_peak = before < step.change >= after
    if not is_peak or step.change - (before + after) / 4 <= _THRESHOLD:
        return False
    # After a flash, or someone crossing the lens, the old picture is back.
    across = [([past[-1], *earlier][-1], step), (past[-1], [step, *later][-1])]
    changes = (scene_change(old.snapshot.thumbnail, new.snapshot.thumbnail) for old, new in across)
    return all(change > _THRESHOLD for change in changes)


def _nearby(side: Sequence[_Step], step: _Step) -> list[_Step]:
    """At a low frame rate that is the next one, unless a picture is held for long between them."""
    return [
        other
        for place, other in enumerate(side)
        if abs(other.snapshot.time - step.snapshot.time) <= (_NEARBY if place else STILL)
    ]


def _is_new_slide(past: Sequence[_Step], step: _Step, ahead: Sequence[_Step]) -> bool:
    """Slides share their colours and layout, but stand still, and one's marks replace the other's.

    A point that is added to a slide removes nothing.
    """
    new = step.snapshot
    others = (s.snapshot for s in (*past, *ahead) if abs(s.snapshot.time - new.time) < _SLIDE)
    if new.motion < _SLIDE_AREA or any(5 * other.motion > new.motion for other in others):
        return False
    greys = np.stack([step.previous.small, new.small]).mean(3)
    slopes = np.abs(np.diff(greys, axis=1))[:, :, 1:] + np.abs(np.diff(greys, axis=2))[:, 1:]
    if (slopes < 2).mean() < _PLAIN:
        return False
    changed = np.abs(greys[1] - greys[0])[1:, 1:] > _MARK
    replaced = [changed[marks].mean() for marks in slopes > _MARK if marks.any()]
    return bool(min(replaced, default=0) > _REPLACED)


def scene_change(before: Pixels, after: Pixels, floor: float = 0.0) -> float:
    """Of thumbnails: near 0 within a scene, however it moves, and mostly over 0.5 between two.

    It is 0 if it cannot be over `floor`, which is much quicker to tell.
    """
    pair = np.array([before, after])
    lit = np.maximum(before, after).reshape(THUMBNAIL, -1) > _NOISE  # Black bars never change.
    inside = np.outer(lit.any(1), lit.any(0).reshape(-1, 3).any(1))
    colours = pair.reshape(2, -1, 3).compress(inside.ravel(), axis=1)
    if not colours.size or (recoloured := _recoloured(colours)) < _SAME_COLOURS:
        return 0.0
    contrast = colours.swapaxes(1, 2).astype(np.float32, order="C").std(axis=2).mean()
    levels, weight = pair.astype(np.int16), recoloured / (contrast + _NOISE) / colours[0].size
    if weight * np.abs(levels[1] - levels[0]).sum() <= floor**2:
        return 0.0
    return float(np.sqrt(weight * _unexplained(levels)))


def _recoloured(colours: Pixels) -> float:
    """The share of pixels that must change colour, wherever they are. colours: (2, pixels, 3)."""
    old, new = map(histogram, colours)
    return float(np.abs(old - new).sum() / (2 * old.sum()))


def histogram(pixels: Pixels) -> NDArray[np.intp]:
    """How many there are of each of 512 colours."""
    return np.bincount((pixels.reshape(-1, 3) >> 5) @ [64, 8, 1], minlength=512)


def _unexplained(pair: NDArray[np.int16]) -> int:
    """The difference that is left when each block is compared with where it fits best."""
    old = np.pad(pair[0], [(_REACH, _REACH), (_REACH, _REACH), (0, 0)], mode="edge")
    new = pair[1].reshape(THUMBNAIL, -1)
    moved = sliding_window_view(old.reshape(len(old), -1), new.shape)[:, ::3]
    blocks = THUMBNAIL // _BLOCK
    errors = np.abs(moved - new).reshape(-1, blocks, _BLOCK, blocks, _BLOCK * 3)
    return int(errors.sum(axis=2, dtype=np.int16).sum(axis=3).min(axis=0).sum())
