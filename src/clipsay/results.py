"""What captioning gives back."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Protocol

_ONLY_IF_SET = ("id", "warning", "phrases", "video_boundaries", "boundary_frames")
# Drawing needs the video reader, so it is found by name, and only when a notebook asks.
_NOTEBOOK_VIEW = "clipsay.report.notebook:as_html"


class _Named(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def video(self) -> Path | None: ...


@dataclass(frozen=True)
class _Record:
    def as_dict(self) -> dict[str, Any]:
        """What `json.loads` gives for its line of JSON."""
        return {
            name: _listed(value)
            for name, value in asdict(self).items()
            if name != "is_shot" and (value is not None or name not in _ONLY_IF_SET)
        }


def _listed(value: object) -> object:
    return [*map(_listed, value)] if isinstance(value, tuple) else value


@dataclass(frozen=True)
class _Result(_Record):
    def _repr_html_(self) -> str:
        return str(resolve_name(_NOTEBOOK_VIEW)(self))


@dataclass(frozen=True)
class Word(_Record):
    word: str  # As it is spelt in the caption.
    support: float | None  # The probability that the video shows it, if the model can measure it.
    time: float | None  # Of its best evidence, in seconds from the start of the video.


@dataclass(frozen=True)
class Caption(_Result):
    video: str | None  # None for what was handed over as bytes or frames.
    start: float  # Seconds from the start of the video.
    end: float
    caption: str
    support: float | None  # The probability that the video shows it, if the model can measure it.
    words: tuple[Word, ...]  # The caption's content words.
    id: str | None = None  # Of a dataset's row.
    warning: str | None = None  # What was wrong with a file that could be read only in part.
    is_shot: bool = False  # Its span came from cutting the video into shots.
    # Only from a boundary-aware model, whose gates divide the sentence and the video.
    phrases: tuple[str, ...] | None = None
    video_boundaries: tuple[float, ...] | None = None  # Seconds from the start of the video.
    boundary_frames: tuple[int, ...] | None = None  # The same, among the frames that it read.

    def __str__(self) -> str:
        return self.caption


@dataclass(frozen=True)
class Failure(_Result):
    """An input that gave no caption, among others that did."""

    video: str | None
    error: str  # One line that names the input and the cause.
    id: str | None = None

    @classmethod
    def of(cls, clip: _Named, error: Exception) -> "Failure":
        return cls(None if clip.video is None else str(clip.video), str(error), clip.id or None)


@dataclass(frozen=True)
class Hit(_Result):
    """A shot that a search found."""

    video: str
    start: float
    end: float
    caption: str
    score: float  # Standard deviations above how well ordinary sentences match the same frames.
    time: float  # Of the frame that matches best.
    id: str | None = None  # Of a dataset's row.
    warning: str | None = None  # What was wrong with a file that could be read only in part.
    support: float | None = None  # That it shows the text, if the model checks its hits.


@dataclass(frozen=True)
class Tag(_Result):
    """Whether a video shows a label, and when."""

    video: str
    label: str
    support: float  # In the part that shows it best.
    spans: tuple[tuple[float, float], ...]  # In seconds: where its support is 0.5 or more.
    id: str | None = None  # Of a dataset's row.
    warning: str | None = None  # What was wrong with a file that could be read only in part.


Results = Iterator[Caption | Failure]
