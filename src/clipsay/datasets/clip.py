"""The one record that every layout becomes."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Clip:
    """A video, or a span of one, with what people or a model said about it."""

    id: str
    captions: tuple[str, ...] = ()
    video: Path | None = None
    start: float | None = None
    end: float | None = None
    category: str | None = None
