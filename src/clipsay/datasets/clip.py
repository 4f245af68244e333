"""The one record that every layout becomes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

_SPAN = re.compile(r"#t=[\d.,]+$")


@dataclass(frozen=True)
class Clip:
    """A video, or a span of one, with what people or a model said about it."""

    id: str  # The row's id, else its video as written; `with_span` marks a part of a video.
    captions: tuple[str, ...] = ()
    video: Path | None = None
    start: float | None = None  # Seconds; None is the video's own start or end.
    end: float | None = None
    category: str | None = None
    split: str | None = None  # The split that the file puts the clip in.
    aliases: tuple[str, ...] = ()  # Other names, such as MSVD's second one.
    error: str | None = None  # Why `clipsay caption` gave no caption.
    # The support, words and warning that `clipsay caption` or `check` wrote in its row, unchecked.
    verdict: Mapping[str, Any] | None = field(default=None, compare=False, repr=False)

    @property
    def names(self) -> tuple[str, ...]:
        """What the clip's video goes by in other files, whatever the span."""
        return (_SPAN.sub("", self.id), *self.aliases)

    @property
    def has_span(self) -> bool:
        return self.start is not None or self.end is not None


def with_span(name: str, start: float | None, end: float | None) -> str:
    """The id of a part of a video, written as a W3C media fragment: `a.mp4#t=2,5.5`."""
    times = [start or 0.0] if end is None else [start or 0.0, end]
    return f"{name}#t=" + ",".join(f"{time:.6f}".rstrip("0").rstrip(".") for time in times)
