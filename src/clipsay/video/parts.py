"""A track to its shots, in one pass and constant memory.

Which frames a shot needs is known only once it ends, so ten pictures a second are kept, already
scaled, and the samples are drawn from those.
"""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from clipsay.video.container import UnreadableError
from clipsay.video.cuts import THUMBNAIL, mark_cuts
from clipsay.video.footage import SLACK, Footage, Pixels, Sampling, gather
from clipsay.video.playback import NO_FRAMES, Playback
from clipsay.video.scaling import Scaler
from clipsay.video.track import Track

LONGEST = 10.0  # seconds that one sentence can cover
_LEEWAY = 0.5  # seconds by which a part may overrun, rather than be split
_SHORTEST = 0.3  # seconds; a cut nearer than this to the last boundary or the end leaves a sliver
_RATE = 10  # pictures kept each second


@dataclass(frozen=True)
class _Glimpse:
    time: float
    pixels: dict[int, Pixels]  # by size

    @property
    def thumbnail(self) -> Pixels:
        return self.pixels[THUMBNAIL]


def split_track(
    track: Track, samplings: Sequence[Sampling], start: float, end: float
) -> Iterator[Footage]:
    sizes = {THUMBNAIL, *(sampling.size for sampling in samplings)}
    marked = mark_cuts(_glimpses(track, sizes, start, end))
    for part in _parts(marked, samplings, start, end):
        yield replace(part, warning=track.take_warning(part.end))


def _glimpses(track: Track, sizes: set[int], start: float, end: float) -> Iterator[_Glimpse]:
    def ticks_before(time: float) -> int:
        return max(math.ceil((min(time, end) - start - SLACK) * _RATE), 0)

    def wants(time: float, until: float) -> bool:
        return ticks_before(time) < ticks_before(until)

    scale, was_key, latest = Scaler(track.has_alpha), True, -math.inf
    for picture in Playback(track).pictures(start + SLACK, end, wants):
        time, frame = picture.time, picture.frame
        # Encoders put a keyframe at a cut, so looking at those finds most cuts to the frame.
        if (picture.wanted or (frame.key_frame and not was_key)) and latest < time < end:
            latest = time
            yield _Glimpse(time, {size: scale(frame, size) for size in sizes})
        was_key = frame.key_frame
    if latest == -math.inf:
        raise UnreadableError(NO_FRAMES)


def _parts(
    marked: Iterable[tuple[_Glimpse, bool]], samplings: Sequence[Sampling], start: float, end: float
) -> Iterator[Footage]:
    take = _Take(samplings, start)
    for glimpse, is_cut in marked:
        yield from take.shed(glimpse.time)
        if is_cut and take.start + _SHORTEST < glimpse.time < end - _SHORTEST:
            yield from take.finish(glimpse.time)
            take = _Take(samplings, glimpse.time, after_cut=True)
        take.glimpses.append(glimpse)
    yield from take.shed(end)
    yield from take.finish(end)


class _Take:
    """What is left to hand out of the shot that is running."""

    def __init__(self, samplings: Sequence[Sampling], start: float, after_cut: bool = False):
        self.start = start
        self.glimpses: list[_Glimpse] = []
        self._samplings = samplings
        self._after_cut = after_cut

    def shed(self, now: float) -> Iterator[Footage]:
        """Full-length parts, as long as half a part remains."""
        while self.glimpses and now - self.start > 1.5 * LONGEST:
            yield self._part(self.start + LONGEST)

    def finish(self, end: float) -> Iterator[Footage]:
        if end - self.start > LONGEST + _LEEWAY:
            yield self._part((self.start + end) / 2)
        yield self._part(end)

    def _part(self, end: float) -> Footage:
        frames = gather(self._samplings, self.start, end, self._look)
        part = Footage(self.start, end, frames, after_cut=self._after_cut)
        del self.glimpses[: self._at(end)]
        self.start, self._after_cut = end, False
        return part

    def _look(self, instant: float, size: int) -> Pixels:
        return self.glimpses[self._at(instant)].pixels[size]

    def _at(self, time: float) -> int:
        return max(bisect_right(self.glimpses, time, key=lambda glimpse: glimpse.time) - 1, 0)
