"""Line charts, laid out for the template to draw as SVG."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

_TICKS = 5


@dataclass(frozen=True)
class Axis:
    ticks: Sequence[float]

    @classmethod
    def over(cls, values: Sequence[float], least_step: float = 0) -> "Axis":
        """Round ticks, from at or below the least value to at or above the greatest."""
        low, high = min(values), max(values)
        rough = max((high - low or abs(high) or 1) / _TICKS, least_step)
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * digit for digit in (1, 2, 5, 10) if power * digit >= rough)
        first = math.floor(low / step)
        return cls([at * step for at in range(first, max(math.ceil(high / step), first + 1) + 1)])

    def share(self, value: float) -> float:
        """From 0 at the first tick to 1 at the last."""
        return (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])


@dataclass(frozen=True)
class Chart:
    title: str
    across: str  # What the horizontal axis counts.
    lines: Mapping[int, Mapping[int, float]]  # The points of each run, by its place in the report.

    @cached_property
    def places(self) -> list[int]:
        return sorted({place for line in self.lines.values() for place in line})

    @cached_property
    def x(self) -> Axis:
        return Axis.over(self.places, least_step=1)

    @cached_property
    def y(self) -> Axis:
        return Axis.over([value for line in self.lines.values() for value in line.values()])
