"""Finds dissolves, fades, wipes and pushes: one scene giving way to another over several frames.

A run of thumbnails is a transition if its ends are different scenes, and what lies between is made
of those two, as one kind of transition would make it. Movement leaves something unexplained.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from clipsay.video.cuts import scene_change
from clipsay.video.seams import find_seams
from clipsay.video.snapshots import THUMBNAIL, Snapshot

Floats = NDArray[np.float32]  # (frames, side, side, 3), or one frame

_LENGTHS = (3, 4, 6, 9, 13, 19, 30)  # steps of the runs that are tried
_QUICK = 6  # steps
_LONGEST = 3.5  # seconds of one
_BEYOND = 1.2  # seconds by which a transition may outlast the run that shows it
_BATCH = 1.0  # seconds of runs that are tried together
_BLANK = 1.0  # seconds of black or white that count as part of a fade
_MOST_HELD = 10.0  # seconds of transition, after which it is footage of its own
_BANDS = 16  # that a wipe's edge crosses
_TIME = attrgetter("time")
_MEAN = np.full(3, 1 / 3, np.float32)  # over the colours; a product is faster than `mean`

# Chosen on the training clips of MSVD and MSR-VTT. Residuals are shares of the ends' difference.
_NEW_SCENE = 0.42
_BLEND_RESIDUAL, _EXACT_BLEND = 0.33, 0.1
_WIPE_RESIDUAL, _EXACT_WIPE = 0.38, 0.12


def mark_transitions(snapshots: Iterable[Snapshot]) -> Iterator[Snapshot]:
    """Each snapshot, some seconds late. A shot starts in the middle of each transition."""
    held: list[Snapshot] = []
    has_begun = False  # A fade in at the start parts nothing, nor does a fade out at the end.
    for snapshot in _flagged(snapshots):
        if snapshot.in_transition and (not held or snapshot.time < held[0].time + _MOST_HELD):
            held.append(snapshot)
            continue
        if held:
            run = [*held, snapshot]
            first = next((each for each in run if each.starts_shot), run[len(run) // 2])
            for each in run:
                each.starts_shot = has_begun and each is first
            snapshot.in_transition = False
        yield from held
        yield snapshot
        held, has_begun = [], True
    for each in held:
        each.starts_shot, each.in_transition = False, has_begun
    yield from held


def _flagged(snapshots: Iterable[Snapshot]) -> Iterator[Snapshot]:
    """Sets `in_transition`. Runs are tried in batches, once it is known what follows them."""
    window: list[Snapshot] = []
    tried = 0
    for snapshot in snapshots:
        window.append(snapshot)
        if snapshot.time > window[tried].time + _BEYOND + _BATCH:
            ready = bisect_left(window, snapshot.time - _BEYOND, key=_TIME)
            _flag_runs(window, range(tried, ready))
            done = bisect_left(window, window[ready].time - _LONGEST - _BEYOND, key=_TIME)
            yield from window[:done]
            window, tried = window[done:], ready - done
    _flag_runs(window, range(tried, len(window)))
    yield from window


class _Thumbnails:
    """Of a window of snapshots, with what all its runs need."""

    def __init__(self, window: Sequence[Snapshot]) -> None:
        self.frames = np.array([snapshot.thumbnail for snapshot in window], np.float32)
        self.steps = np.abs(np.diff(self.frames, axis=0)).reshape(-1, THUMBNAIL**2, 3) @ _MEAN
        self.paces: list[float] = self.steps.mean(1).tolist()
        self.likeness = correlations(self.frames)


def _flag_runs(window: Sequence[Snapshot], lasts: range) -> None:
    """The seams that end at these, and for each the shortest run up to it that is a transition."""
    if not (moving := [last for last in lasts if window[last].motion]):
        return
    thumbnails = _Thumbnails(window)
    for first, last in find_seams(window):
        if last in lasts and _are_two_scenes(*thumbnails.frames[[first, last]]):
            _flag(window, first, last)
    for last in moving:
        for first in (last - length for length in _LENGTHS if length <= last):
            if _is_too_long(window[first : last + 1]):
                break
            if _is_transition(thumbnails, first, last):
                _flag(window, *_extent(window, thumbnails.frames, first, last))
                break


def _is_too_long(run: Sequence[Snapshot]) -> bool:
    """Or holds a boundary already. Only a quick transition, or a fade, is ever taken for a cut."""
    flags = [snapshot.in_transition for snapshot in run]
    holds_a_transition = any(flags) and not any([flags[0], *flags[-_QUICK:]])
    holds_a_cut = any(snapshot.starts_shot for snapshot in run[1:]) and not (
        len(run) <= _QUICK + 1 or any(map(_is_blank, run))
    )
    return run[-1].time - run[0].time > _LONGEST or holds_a_transition or holds_a_cut


def _flag(window: Sequence[Snapshot], first: int, last: int) -> None:
    """Those between the two, a margin for easing, and any blanks beyond, but never past a cut."""
    margin = 0.05 + 0.25 * (window[last].time - window[first].time)
    start, end = window[first].time - margin, window[last].time + margin
    for inside in window[first + 1 : last]:
        inside.in_transition = True
    for before, after in reversed([*pairwise(window[: first + 2])]):
        reach = _BLANK if _is_blank(before) else 0
        if before.time <= start - reach or (after.starts_shot and not reach):
            break
        before.in_transition = True
    for after in window[last:]:
        reach = _BLANK if _is_blank(after) else 0
        if after.time >= end + reach or (after.starts_shot and not reach):
            break
        after.in_transition = True


def _is_transition(thumbnails: _Thumbnails, first: int, last: int) -> bool:
    """The cheapest tests come first, since nearly every run fails."""
    frames, paces = thumbnails.frames, thumbnails.paces[first:last]
    if (likeness := thumbnails.likeness[first, last]) > 0.85:
        return False
    old, new = frames[first], frames[last]
    if (difference := _distance(old, new)) < 2 or max(paces) > 0.75 * difference:
        return False
    # Pixels go straight from old to new, but for what moves within the two scenes.
    if sum(paces) > (4 if likeness < 0.6 else 1.5) * difference:
        return False
    progress = _progress(frames[first : last + 1], old, new)
    middle = int(np.abs(progress - 0.5).argmin())
    share, between = progress[middle], frames[first + middle]
    if abs(share - 0.5) > 0.25 or _is_by_cuts(np.diff(progress)):
        return False
    if _distance(old, frames[last : last + 6][-1]) > 1.4 * difference and not _is_flat(new):
        return False  # It is far from over, and a later run will hold more of it.
    blend = _distance(between, old + share * (new - old)) / difference
    errors = np.minimum(*(np.abs(between - end).reshape(-1, 3) @ _MEAN for end in (old, new)))
    wipe = errors.mean() / difference
    if blend < min(_BLEND_RESIDUAL, 0.85 * wipe) and _is_dissolve(old, between, new, share, blend):
        return blend < _EXACT_BLEND or (likeness < 0.6 and _are_two_scenes(old, new))
    if difference < 20:
        return False
    is_whole = wipe < _EXACT_WIPE and likeness < 0.5 and _covers_all(old, new)
    is_swept = is_whole or (wipe < _WIPE_RESIDUAL and _has_sweeping_edge(thumbnails, first, last))
    return is_swept and _are_two_scenes(old, new)


def _is_by_cuts(advances: Floats) -> bool:
    """By one, or by two around a shot that happens to look like a blend of its neighbours."""
    second, largest = advances.argsort()[-2:]
    is_two = abs(largest - second) > 2 and advances[largest] + advances[second] > 0.8
    return bool(is_two or advances[largest] > 0.65)


def _is_dissolve(old: Floats, between: Floats, new: Floats, share: float, residual: float) -> bool:
    """A blend of two pictures has half their detail. A picture that moves keeps its own."""
    before, after = _detail(old), _detail(new)
    kept = _detail(between) / ((1 - share) * before + share * after)
    if residual < _EXACT_BLEND:  # as between two slides, which are much alike
        return kept < 0.9
    # A tilt up to the sky loses detail too, but is no close blend, and ends in no flat colour.
    is_lopsided = min(before, after) < 0.35 * max(before, after)
    is_close = not is_lopsided or _is_flat(old) or _is_flat(new) or residual < 0.24
    return kept < 0.68 and is_close and _covers_all(old, new)


def _has_sweeping_edge(thumbnails: _Thumbnails, first: int, last: int) -> bool:
    """Whether band after band of the picture changes sharply, at an even pace."""
    lead = min(first, 2)
    changes = thumbnails.steps[first - lead : last + 2] @ _bands()
    changes = changes.reshape(len(changes), -1, _BANDS)  # (steps, shapes, bands)
    inside = changes[lead : lead + last - first]
    is_sharp = inside.max(0) > 4 * np.sort(changes, 0)[len(changes) // 2] + 4
    if not (likely := is_sharp.mean(1) > 0.85).any():
        return False
    when, is_sharp = inside.argmax(0)[likely], is_sharp[likely]
    near, far = np.triu_indices(_BANDS, 5)  # Theil and Sen's line, which stray bands do not bend
    pace = np.median((when[:, far] - when[:, near]) / (far - near), 1, keepdims=True)
    late = when - pace * np.arange(_BANDS)
    on_time = np.abs(late - np.median(late, 1, keepdims=True)) <= 0.6 + 0.7 * np.abs(pace)
    return bool((on_time & is_sharp & (np.abs(pace) * _BANDS > 1.8)).mean(1).max() > 0.85)


@cache
def _bands() -> NDArray[np.float32]:
    """(pixels, shapes * bands): averages over the bands of each shape that a wipe can have."""
    y, x = (np.mgrid[:THUMBNAIL, :THUMBNAIL].reshape(2, -1, 1) + 0.5) / THUMBNAIL - 0.5
    shapes = np.hstack([x, y, x + y, x - y, abs(x), abs(y), np.hypot(x, y), np.arctan2(x, y)])
    band = ((shapes - shapes.min(0)) / np.ptp(shapes, 0) * (_BANDS - 1e-3)).astype(int)
    members = (band[..., None] == np.arange(_BANDS)).reshape(len(band), -1)
    return np.asarray(members / np.maximum(members.sum(0), 1), np.float32)


def _extent(window: Sequence[Snapshot], frames: Floats, first: int, last: int) -> tuple[int, int]:
    """The frames on either side of the change: the bends in the best fit of three joined lines."""
    times = np.array([snapshot.time for snapshot in window])
    shot = np.cumsum([snapshot.starts_shot for snapshot in window])
    is_near = (times[first] - _BEYOND <= times) & (times <= times[last] + _BEYOND)
    near = np.flatnonzero(is_near & (shot[first] <= shot) & (shot <= shot[last]))
    progress = _progress(frames[near], frames[first], frames[last]).clip(-0.1, 1.1)
    middle = np.flatnonzero(progress[: last - near[0]] < 0.5)[-1] + 1
    before, after = np.mgrid[:middle, middle : len(near)].reshape(2, -1, 1)
    t = times[near] - times[first]
    terms = [1, t, np.maximum(t - t[before], 0), np.maximum(t - t[after], 0)]
    lines = np.stack(np.broadcast_arrays(*terms), 1)  # (pairs of bends, terms, frames)
    products = lines @ progress
    weights = np.linalg.solve(lines @ lines.mT + 1e-6 * np.eye(4), products[..., None])
    rises = (progress[after] - progress[before]).ravel() > 0.65
    best = ((weights[..., 0] * products).sum(1) * rises).argmax()
    return near[before[best, 0]], near[after[best, 0]]


def _progress(frames: Floats, old: Floats, new: Floats) -> NDArray[np.float32]:
    """How far each frame is along the straight way from `old`, at 0, to `new`, at 1."""
    way = (new - old).ravel()
    return np.asarray((frames.reshape(len(frames), -1) @ way - old.ravel() @ way) / (way @ way))


def _are_two_scenes(old: Floats, new: Floats) -> bool:
    return scene_change(old.astype(np.uint8), new.astype(np.uint8)) > _NEW_SCENE


def _covers_all(old: Floats, new: Floats) -> bool:
    """Someone who steps in changes only part of the picture. Black bars never change."""
    lit = np.maximum(old, new).max(2) > 12
    differences = np.abs(new - old)[np.outer(lit.any(1), lit.any(0))] @ _MEAN
    return bool(differences.size and np.mean(differences > 0.3 * differences.mean()) > 0.68)


def _is_flat(frame: Floats) -> bool:
    return bool(frame.std((0, 1)).max() < 3)


def _is_blank(snapshot: Snapshot) -> bool:
    return bool(snapshot.thumbnail.max() < 32 or snapshot.thumbnail.min() > 223)


def _distance(one: Floats, other: Floats) -> float:
    return float(np.abs(one - other).sum()) / one.size


def _detail(frame: Floats) -> float:
    down, across = frame[1:] - frame[:-1], frame[:, 1:] - frame[:, :-1]
    return 1 + float(np.vdot(down, down) + np.vdot(across, across)) / down.size


def correlations(frames: Floats) -> Floats:
    """Of each frame's brightness with each other's. Near 0 if either is flat."""
    greys = frames.reshape(len(frames), -1, 3) @ _MEAN
    covariances = np.atleast_2d(np.cov(greys, dtype=np.float32))
    deviations = np.sqrt(covariances.diagonal())
    return np.asarray(covariances / (np.outer(deviations, deviations) + 20))
