"""One span, from a track or from arrays, to its samples."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain

import numpy as np
from av.video.frame import VideoFrame

from clipsay.video.container import UnreadableError
from clipsay.video.footage import Footage, Pixels, Sampling, gather
from clipsay.video.playback import NO_FRAMES, Picture, Playback
from clipsay.video.scaling import Scaler, shown_aspect
from clipsay.video.track import Track

_WORTH_A_SEEK = 2.0  # seconds of packets that would otherwise be read for nothing


def sample_track(track: Track, samplings: Sequence[Sampling], start: float, end: float) -> Footage:
    sizes: dict[float, set[int]] = defaultdict(set)
    for sampling in samplings:
        for instant in sampling.instants(start, end):
            sizes[instant].add(sampling.size)
    instants = sorted(sizes)

    scale = Scaler(track.has_alpha)
    looks: dict[tuple[float, int], Pixels] = {}
    aspect = None
    for frame, shown_at in frames_on_show(track, instants):
        aspect = aspect or shown_aspect(frame, track.pixel_aspect)
        for size in set().union(*(sizes[instant] for instant in shown_at)):
            looks.update(dict.fromkeys([(at, size) for at in shown_at], scale(frame, size)))
    frames = gather(samplings, start, end, lambda instant, size: looks[instant, size])
    return Footage(start, end, frames, track.take_warning(end), aspect=aspect)


def sample_frames(
    frames: Sequence[Pixels], samplings: Sequence[Sampling], fps: float, start: float, end: float
) -> Footage:
    scale = Scaler()

    @cache
    def convert(index: int, size: int) -> Pixels:
        return scale(VideoFrame.from_ndarray(np.ascontiguousarray(frames[index]), "rgb24"), size)

    sampled = gather(samplings, start, end, lambda instant, size: convert(int(instant * fps), size))
    return Footage(start, end, sampled)


def frames_on_show(
    track: Track, instants: Sequence[float]
) -> Iterator[tuple[VideoFrame, Sequence[float]]]:
    """Each frame that is on show at some of these sorted instants, and at which."""
    playback = Playback(track)
    runs = (_play(playback, stretch) for stretch in _stretches(track, instants))
    return _on_show(chain.from_iterable(runs), instants)


def _stretches(track: Track, instants: Sequence[float]) -> list[list[float]]:
    """Groups the instants so that between groups, and only there, it pays to seek."""
    stretches: list[list[float]] = []
    for instant in instants:
        if not stretches or track.keyframe_before(instant) > stretches[-1][-1] + _WORTH_A_SEEK:
            stretches.append([])
        stretches[-1].append(instant)
    return stretches


def _play(playback: Playback, instants: Sequence[float]) -> Iterator[Picture]:
    def wants(time: float, until: float) -> bool:
        return bisect_left(instants, time) < bisect_left(instants, until)

    return playback.pictures(instants[0], instants[-1], wants)


def _on_show(
    pictures: Iterable[Picture], instants: Sequence[float]
) -> Iterator[tuple[VideoFrame, Sequence[float]]]:
    """The first frame also stands for the instants before it."""
    shown, done, latest = None, 0, -math.inf
    for picture in pictures:
        if picture.time < latest and not picture.wanted:  # A seek has landed in what was played.
            continue
        latest = picture.time
        passed = bisect_left(instants, picture.time)
        if shown is not None and passed > done:
            yield shown, instants[done:passed]
            done = passed
        shown = picture.frame
    if done < len(instants):
        if shown is None:
            raise UnreadableError(NO_FRAMES)
        yield shown, instants[done:]
