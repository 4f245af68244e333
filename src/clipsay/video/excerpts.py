"""A track to the excerpts that hold one shot each, exact to the frame, and no transition."""

import math
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from statistics import median, median_high

import numpy as np

from clipsay.video.cuts import mark_cuts, scene_change
from clipsay.video.footage import SLACK, Excerpt, Excerpts, Pixels, Span
from clipsay.video.novelty import Novelty
from clipsay.video.playback import Picture, Playback
from clipsay.video.scaling import Scaler
from clipsay.video.snapshots import THUMBNAIL, Snapshot, take_snapshots
from clipsay.video.track import Track
from clipsay.video.transitions import correlations, mark_transitions

_MARGIN = 0.2  # seconds left out on either side of a transition, whose ends may be too faint to see
_INTERVAL = 0.095  # seconds from one snapshot to the next, at least
_NEW_SCENE = 0.45
_BLACK, _WHITE = 16, 235  # levels of 255
_BLANK = 3  # levels: the most deviation in a frame that shows nothing
_LULL = 3  # frames for which a fade may stand still


def find_excerpts(
    track: Track, start: float, end: float, shortest: float, longest: float
) -> Excerpts:
    frames, novelty, scale = _Frames(), Novelty(), Scaler(track.has_alpha)
    pictures = Playback(track).pictures(start + SLACK, end, lambda a, b: a < end and b > start)
    snapshots = take_snapshots(frames.measure(pictures, scale), scale, (), start, end)
    cuts, transitions = _boundaries(mark_transitions(novelty.measure(mark_cuts(snapshots))))
    gaps = [(a - _MARGIN, b + _MARGIN) for a, b in transitions + novelty.changes()]
    gaps += [frames.cut_within(*cut) for cut in cuts]
    gaps += frames.brief_inserts()

    rate = frames.rate(track.stream.guessed_rate)
    most = max(math.floor(min(longest, end) * rate + 1e-6), 1)
    fewest = min(math.ceil(shortest * rate - 1e-6), most) if shortest <= end else math.inf
    found, too_short, black = list[Excerpt](), 0, 0
    for since, until in _between(gaps, start, end):
        since = frames.first_from(since, rate)
        if (count := math.floor((until - since) * rate + 0.25)) < 1:
            continue
        if frames.are_black(since, until):
            black += 1
            continue
        for first, last in pairwise(_divide(count, fewest, most)):
            if last - first < fewest:
                too_short += 1
            else:
                found.append(Excerpt(since + float(first / rate), last - first, rate))
    return Excerpts(tuple(found), too_short, black, track.take_warning(end))


def _divide(count: int, fewest: float, most: int) -> list[int]:
    """Into equal pieces. If those would be too short, into the longest allowed and a rest."""
    pieces = math.ceil(count / most)
    if count // pieces < fewest:
        return [*range(0, count, most), count]
    return [count * piece // pieces for piece in range(pieces + 1)]


def _boundaries(snapshots: Iterable[Snapshot]) -> tuple[list[Span], list[Span]]:
    """The times between which each cut lies, and each transition."""
    cuts, transitions = list[Span](), list[Span]()
    clean_at, is_inside = -math.inf, False
    for snapshot in snapshots:
        if not snapshot.in_transition:
            if is_inside:
                transitions.append((clean_at, snapshot.time))
            elif snapshot.starts_shot:
                cuts.append((clean_at, snapshot.time))
            clean_at = snapshot.time
        is_inside = snapshot.in_transition
    return cuts, transitions + [(clean_at, math.inf)] * is_inside


def _between(gaps: list[Span], start: float, end: float) -> Iterator[Span]:
    for since, until in [*sorted(gaps), (end, end)]:
        if start < min(since, end):
            yield start, min(since, end)
        start = max(start, until)


class _Frames:
    """A few numbers for every frame, since snapshots place a cut only to a tenth of a second."""

    def __init__(self) -> None:
        self._times, self._steps, self._peaks = array("d"), array("d"), array("B")
        self._contrasts = array("d")
        self._new_scenes: list[int] = []

    def measure(self, pictures: Iterable[Picture], scale: Scaler) -> Iterator[Picture]:
        """Passes the pictures on, with ten a second of them wanted."""
        before, wanted_at = None, -math.inf
        for picture in pictures:
            if not picture.wanted or (self._times and picture.time <= self._times[-1]):
                continue
            now = scale(picture.frame, THUMBNAIL)
            step = 0.0 if before is None else np.abs(now.astype(np.int16) - before).mean()
            if before is not None and step > 3 * self._steps[-1] + 5 and _is_new_scene(before, now):
                self._new_scenes.append(len(self._times))
            self._times.append(picture.time)
            self._steps.append(step)
            self._peaks.append(now.max())
            self._contrasts.append(now[..., 1].std())
            before, is_due = now, picture.time >= wanted_at + _INTERVAL
            wanted_at = picture.time if is_due else wanted_at
            yield replace(picture, wanted=is_due)

    def rate(self, stated: Fraction | None) -> Fraction:
        """Frames a second: what the file says, unless its frames come at another pace."""
        gaps = np.diff(self._times)
        if not len(gaps):
            return min(max(stated or Fraction(1), Fraction(1)), Fraction(60))
        middle = median_high(gaps.tolist())
        usual = 1 / gaps[abs(gaps - middle) < 0.1 * middle + SLACK].mean()  # Stamps are rounded.
        if stated and 1 <= stated <= 240 and abs(usual - stated) < 0.02 * usual:
            return stated
        whole = Fraction(min(max(round(usual), 1), 240))
        ntsc = whole * Fraction(1000, 1001)
        return ntsc if abs(usual - ntsc) < 0.0003 * usual else whole

    def cut_within(self, since: float, until: float) -> Span:
        first, last = np.searchsorted(self._times, [since, until], "right")
        return self._cut_at(first + int(np.argmax(self._steps[first:last])))

    def brief_inserts(self) -> Iterator[Span]:
        """Cuts that are too close to another, or to an end, to stand out among snapshots."""
        for index in self._new_scenes:
            near = np.sort(self._steps_near(index))
            if len(near) > 5 and near[-5] < self._steps[index] / 3:
                yield self._cut_at(index)

    def first_from(self, time: float, rate: Fraction) -> float:
        """When the next frame starts, unless the one on show is held."""
        later = self._times[np.searchsorted(self._times, time - SLACK) :][:1]
        return later[0] if later and later[0] < time + 1 / rate else time

    def are_black(self, since: float, until: float) -> bool:
        first, last = np.searchsorted(self._times, [since + SLACK, until - SLACK], "right")
        return max(self._peaks[max(first - 1, 0) : last], default=255) < _BLACK

    def _cut_at(self, index: int) -> Span:
        """Where one shot ends and the next starts. Frames that mix the two lie between."""
        steps, usual = self._steps, median(self._steps_near(index))
        large = max(3 * usual, usual + 0.2 * (steps[index] - usual))
        first = last = index
        while first > 1 and steps[first - 1] > large:
            first -= 1
        while last + 1 < len(steps) and steps[last + 1] > large:
            last += 1
        if min(self._contrasts[max(first - 2, 0) : last + 2]) < _BLANK:
            first, last = self._faded_in(first - 1, -1) + 1, self._faded_in(last, 1)
        return self._times[first], self._times[last]

    def _faded_in(self, index: int, way: int) -> int:
        """Where the contrast stops growing. A quick fade through black or white seems a cut."""
        contrasts, best = self._contrasts, index
        while 0 <= (index := index + way) < len(contrasts) and abs(index - best) <= _LULL:
            if contrasts[index] > 1.03 * contrasts[best] + 0.5:
                best = index
        return best

    def _steps_near(self, index: int) -> "array[float]":
        first, last = np.searchsorted(self._times, self._times[index] + np.array([-1, 1]))
        return self._steps[first:last]


def _is_new_scene(before: Pixels, after: Pixels) -> bool:
    """Not a flash, which leaves the scene's shapes as they were, or else nothing but white."""
    if max(before.mean(), after.mean()) > _WHITE:
        return False
    likeness = correlations(np.array([before, after], np.float32))[0, 1]
    return bool(likeness < 0.6) and scene_change(before, after) > _NEW_SCENE
