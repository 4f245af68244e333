"""What captioning gives back."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol


class _Named(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def video(self) -> Path | None: ...


@dataclass(frozen=True)
class Word:
    word: str  # As it is spelt in the caption.
    support: float | None  # The probability that the video shows it, if the model can measure it.
    time: float | None  # Of its best evidence, in seconds from the start of the video.


@dataclass(frozen=True)
class Caption:
    video: str | None  # None for frames that were handed over decoded.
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
class Failure:
    """An input that gave no caption, among others that did."""

    video: str | None
    error: str  # One line that names the input and the cause.
    id: str | None = None

    @classmethod
    def of(cls, clip: _Named, error: Exception) -> "Failure":
        return cls(None if clip.video is None else str(clip.video), str(error), clip.id or None)


@dataclass(frozen=True)
class Hit:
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
class Tag:
    """Whether a video shows a label, and when."""

    video: str
    label: str
    support: float  # In the part that shows it best.
    spans: tuple[tuple[float, float], ...]  # In seconds: where its support is 0.5 or more.
    id: str | None = None  # Of a dataset's row.
    warning: str | None = None  # What was wrong with a file that could be read only in part.


Results = Iterator[Caption | Failure]
