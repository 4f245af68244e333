"""Ten small pictures a second, from which shots are found and their frames are drawn."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from clipsay.video.container import UnreadableError
from clipsay.video.footage import SLACK, Pixels
from clipsay.video.motion import SIDE, MotionDetector
from clipsay.video.playback import NO_FRAMES, Picture, Wants
from clipsay.video.scaling import Scaler

THUMBNAIL = 32  # pixels a side
STILL = 5.0  # seconds without motion, from which footage counts as unchanging
_RATE = 10  # snapshots a second
_SHARP = 12  # levels of 255, from which an edge counts in full

# A bilinear filter as a matrix, which is several times faster than Pillow at this size.
_OFFSETS = (np.arange(SIDE) + 0.5) * THUMBNAIL / SIDE - (np.arange(THUMBNAIL)[:, None] + 0.5)
_WEIGHTS = np.maximum(1 - np.abs(_OFFSETS), 0).astype(np.float32)
_SHRINK = _WEIGHTS / _WEIGHTS.sum(1, keepdims=True)


@dataclass
class Snapshot:
    time: float
    small: Pixels
    motion: float  # the share of the picture in which something has just happened
    pixels: dict[int, Pixels]  # by size; one and the same throughout unchanging footage
    starts_shot: bool = False
    in_transition: bool = False

    @cached_property
    def thumbnail(self) -> Pixels:
        rows = _SHRINK @ self.small.reshape(SIDE, -1).astype(np.float32)
        return np.asarray(_SHRINK @ rows.reshape(THUMBNAIL, SIDE, 3) + 0.5, np.uint8)

    @cached_property
    def edges(self) -> NDArray[np.float32]:
        """(2, SIDE): the share of each row, and each column, that is sharper than those near it."""
        green = self.small[..., 1].astype(np.int16)
        both = np.stack([green, green.T])
        slopes = np.abs(both[:, 2:] - both[:, :-2])
        ridges = slopes[:, 2:-2] - np.maximum(slopes[:, :-4], slopes[:, 4:])
        edges = np.zeros((2, SIDE), np.float32)
        edges[:, 3:-3] = ridges.clip(0, _SHARP).sum(2, np.int16) / (_SHARP * SIDE)
        return edges


def at_intervals(start: float, end: float) -> Wants:
    """Wants the frames that are on show at each tenth of a second."""

    def ticks_before(time: float) -> int:
        return max(math.ceil((min(time, end) - start - SLACK) * _RATE), 0)

    return lambda time, until: ticks_before(time) < ticks_before(until)


def take_snapshots(
    pictures: Iterable[Picture], scale: Scaler, sizes: Collection[int], start: float, end: float
) -> Iterator[Snapshot]:
    detect, was_key = MotionDetector(), True
    latest, moved_at, pixels = -math.inf, math.inf, dict[int, Pixels]()
    for picture in pictures:
        time, frame = picture.time, picture.frame
        # Encoders put a keyframe at a cut, so looking at those finds most cuts to the frame.
        is_new_key, was_key = frame.key_frame and not was_key and time > start, frame.key_frame
        if (picture.wanted or is_new_key) and latest < time < end:
            latest, small = time, scale(frame, SIDE)
            motion = detect(time, small)
            moved_at = time if motion else min(moved_at, time)
            if time < moved_at + STILL:
                pixels = {size: scale(frame, size) for size in sizes}
            yield Snapshot(time, small, motion, pixels)
    if latest == -math.inf:
        raise UnreadableError(NO_FRAMES)
