"""A track to its shots and their parts, in one pass and constant memory.

Which frames a part needs is known only once it ends, so its snapshots are kept, already scaled,
and the samples are drawn from those.
"""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from clipsay.video.cuts import mark_cuts
from clipsay.video.footage import SLACK, Footage, Pixels, Sampling, gather
from clipsay.video.playback import Playback
from clipsay.video.scaling import Scaler
from clipsay.video.snapshots import STILL, Snapshot, at_intervals, take_snapshots
from clipsay.video.track import Track
from clipsay.video.transitions import mark_transitions

LONGEST = 10.0  # seconds of movement that one sentence can cover
_LEEWAY = 0.5  # seconds by which a part may overrun, rather than be split
_SHORTEST = 0.3  # seconds; a boundary nearer than this to another leaves a sliver
_PAUSE = 1.0  # seconds without motion that are worth a part at either end of a still shot


def split_track(
    track: Track, samplings: Sequence[Sampling], start: float, end: float
) -> Iterator[Footage]:
    pictures = Playback(track).pictures(start + SLACK, end, at_intervals(start, end))
    sizes = {sampling.size for sampling in samplings}
    snapshots = take_snapshots(pictures, Scaler(track.has_alpha), sizes, start, end)
    for part in _parts(mark_transitions(mark_cuts(snapshots)), samplings, start, end):
        yield replace(part, warning=track.take_warning(part.end))


def _parts(
    snapshots: Iterable[Snapshot], samplings: Sequence[Sampling], start: float, end: float
) -> Iterator[Footage]:
    shot = _Shot(samplings, start, after_cut=False)
    for snapshot in snapshots:
        if snapshot.starts_shot and shot.start + _SHORTEST < snapshot.time < end - _SHORTEST:
            yield from shot.finish(snapshot.time)
            shot = _Shot(samplings, snapshot.time, after_cut=True)
        shot.add(snapshot)
        yield from shot.finished_parts(snapshot.time)
    yield from shot.finish(end)


class _Shot:
    """The shot that is running. A stretch without motion is one part, however long."""

    def __init__(self, samplings: Sequence[Sampling], start: float, after_cut: bool) -> None:
        self.start = start
        self._samplings, self._after_cut = samplings, after_cut
        self._done = start  # Parts up to here have been handed out.
        self._snapshots: list[Snapshot] = []
        self._stills: deque[tuple[float, float]] = deque()
        self._has_still = False
        self._first_motion = self._last_motion = start

    def add(self, snapshot: Snapshot) -> None:
        if snapshot.in_transition:
            return
        if not self._snapshots or snapshot.pixels is not self._snapshots[-1].pixels:
            self._snapshots.append(snapshot)
        if snapshot.motion and snapshot.time > self.start + _SHORTEST:
            self._end_pause(snapshot.time, STILL)

    def finished_parts(self, now: float) -> Iterator[Footage]:
        if now - self.start <= LONGEST + _LEEWAY:
            return
        while self._stills and self._stills[0][1] < now - _SHORTEST:
            yield from self._up_to_still(*self._stills.popleft())
        while not self._stills and self._last_motion - self._done > 1.5 * LONGEST:
            yield self._part(self._done + LONGEST)

    def finish(self, end: float) -> Iterator[Footage]:
        if end - self.start > LONGEST + _LEEWAY:
            self._end_pause(end, _PAUSE if self._has_still else STILL)
            for since, until in self._stills:
                yield from self._up_to_still(since, end if until > end - _SHORTEST else until)
        yield from self._moving(end)

    def _end_pause(self, time: float, shortest: float) -> None:
        if time - self._last_motion >= shortest:
            if not self._has_still and self._first_motion >= self._done + _PAUSE:
                self._stills.append((self.start, self._first_motion))
            self._stills.append((self._last_motion, time))
            self._has_still = True
        if self._last_motion == self.start:
            self._first_motion = time
        self._last_motion = time

    def _up_to_still(self, since: float, until: float) -> Iterator[Footage]:
        if since > self._done:
            yield from self._moving(max(since, self._done + _SHORTEST))
        yield self._part(until)

    def _moving(self, end: float) -> Iterator[Footage]:
        while end - self._done > 1.5 * LONGEST:
            yield self._part(self._done + LONGEST)
        if end - self._done > LONGEST + _LEEWAY:
            yield self._part((self._done + end) / 2)
        if end > self._done:
            yield self._part(end)

    def _part(self, end: float) -> Footage:
        frames = gather(self._samplings, self._done, end, self._look)
        part = Footage(self._done, end, frames, after_cut=self._after_cut)
        del self._snapshots[: self._at(end)]
        self._done, self._after_cut = end, False
        return part

    def _look(self, instant: float, size: int) -> Pixels:
        return self._snapshots[self._at(instant)].pixels[size]

    def _at(self, time: float) -> int:
        return max(bisect_right(self._snapshots, time, key=lambda each: each.time) - 1, 0)
