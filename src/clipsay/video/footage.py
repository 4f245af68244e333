"""What is asked of a video, and what comes back."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

BURST_STEP = 1 / 8  # seconds between the frames of a burst
SLACK = 1e-3  # Matroska rounds times to milliseconds, which must not change the frame on show

Pixels = NDArray[np.uint8]
Seconds = NDArray[np.float64]
Span = tuple[float, float]  # from and until, in seconds


@dataclass(frozen=True)
class Sampling:
    """Which frames a backbone wants from a span."""

    count: int  # moments, at the centres of equal parts of the span
    size: int  # each frame is squashed to a square of this side
    burst: int = 1  # frames around each moment

    def __post_init__(self) -> None:
        if min(self.count, self.size, self.burst) < 1:
            raise ValueError(f"{self}: count, size and burst must be at least 1")

    def moments(self, start: float, end: float) -> Seconds:
        return start + (np.arange(self.count) + 0.5) * (end - start) / self.count

    def instants(self, start: float, end: float) -> Seconds:
        """When to take each frame, burst after burst. A burst slides to stay inside the span."""
        length = min((self.burst - 1) * BURST_STEP, end - start)
        firsts = np.clip(self.moments(start, end) - length / 2, start, end - length)
        instants = (firsts[:, None] + np.linspace(0, length, self.burst)).ravel()
        return np.clip(instants + SLACK, start, max(start, end - SLACK))

    def frames(self, pixels: Sequence[Pixels], start: float, end: float) -> "Frames":
        """From the frame on show at each of its instants."""
        return Frames(np.stack(pixels), self.moments(start, end))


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
    warning: str | None = None  # where a truncated file stopped, or a damaged one lost frames
    after_cut: bool = False  # it starts at a cut, and not where a long take was split
    aspect: float | None = None  # width over height in a player; only `sample` measures it


@dataclass(frozen=True)
class Excerpt:
    """A span of a video, as so many frames at a steady rate."""

    start: float
    frames: int
    rate: Fraction

    @property
    def end(self) -> float:
        return self.start + float(self.frames / self.rate)

    def instants(self) -> Seconds:
        """The middle of each frame, so that a stamp that is a little off changes nothing."""
        return self.start + (np.arange(self.frames) + 0.5) / float(self.rate)


@dataclass(frozen=True)
class Excerpts:
    """Each of one shot, and a count of the shots that gave none."""

    found: tuple[Excerpt, ...]
    too_short: int
    black: int
    warning: str | None


def gather(
    samplings: Iterable[Sampling], start: float, end: float, look: Callable[[float, int], Pixels]
) -> dict[Sampling, Frames]:
    """Stacks `look(instant, size)` for every frame that the samplings take from a span."""
    return {
        sampling: sampling.frames(
            [look(instant, sampling.size) for instant in sampling.instants(start, end)], start, end
        )
        for sampling in samplings
    }
