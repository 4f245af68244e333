"""What is asked of a video, and what comes back."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

BURST_STEP = 1 / 8  # seconds between the frames of a burst

Pixels = NDArray[np.uint8]
Seconds = NDArray[np.float64]


@dataclass(frozen=True)
class Sampling:
    """Which frames a backbone wants from a span."""

    count: int  # moments, at the centres of equal parts of the span
    size: int  # each frame is squashed to a square of this side
    burst: int = 1  # frames around each moment

    def moments(self, start: float, end: float) -> Seconds:
        return start + (np.arange(self.count) + 0.5) * (end - start) / self.count

    def instants(self, start: float, end: float) -> Seconds:
        """The time of every frame, burst after burst. A burst slides to stay inside the span."""
        length = min((self.burst - 1) * BURST_STEP, end - start)
        firsts = np.clip(self.moments(start, end) - length / 2, start, end - length)
        return (firsts[:, None] + np.linspace(0, length, self.burst)).ravel()


@dataclass(frozen=True)
class Frames:
    pixels: Pixels  # (count * burst, size, size, 3), upright RGB
    times: Seconds  # (count,), each moment, from the start of the video


@dataclass(frozen=True)
class Footage:
    """A span of a video, sampled in every way that was asked for."""

    start: float
    end: float
    frames: Mapping[Sampling, Frames]
    warning: str | None = None  # where a truncated file stopped
