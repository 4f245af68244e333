"""The ways to read a video in this process. PyAV is loaded by the first of them to be called."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from clipsay.errors import VideoError
from clipsay.video.footage import Excerpt, Excerpts, Footage, Pixels, Sampling

if TYPE_CHECKING:
    from clipsay.video.track import Track


@dataclass(frozen=True)
class Reader:
    """Each method raises a VideoError that names the file and the cause."""

    on_progress: Callable[[], None] = lambda: None  # called for every read and every decode

    def duration(self, path: str | Path) -> float:
        """When the picture ends, in seconds. Nothing is decoded."""
        with self._open(path) as track:
            return track.end

    def sample(
        self,
        path: str | Path,
        samplings: Sequence[Sampling],
        start: float | None = None,
        end: float | None = None,
    ) -> Footage:
        """The frames that the samplings take from a span, which by default is the whole video."""
        from clipsay.video.sampling import sample_track

        with self._open(path) as track:
            return sample_track(track, samplings, *_span(path, track, start, end))

    def shots(
        self,
        path: str | Path,
        samplings: Sequence[Sampling],
        start: float | None = None,
        end: float | None = None,
    ) -> Iterator[Footage]:
        """Each shot of a span, or part of a long take, as soon as it is over."""
        from clipsay.video.parts import split_track

        with self._open(path) as track:
            yield from split_track(track, samplings, *_span(path, track, start, end))

    def excerpts(
        self,
        path: str | Path,
        shortest: float,
        longest: float,
        start: float | None = None,
        end: float | None = None,
    ) -> Excerpts:
        """Spans of these lengths, in seconds, that hold no cut and no part of a transition."""
        from clipsay.video.excerpts import find_excerpts

        with self._open(path) as track:
            return find_excerpts(track, *_span(path, track, start, end), shortest, longest)

    def write_excerpts(
        self, path: str | Path, jobs: Sequence[tuple[Excerpt, Path]]
    ) -> Iterator[Path]:
        """Each excerpt, in order of time, to its own MP4 file. Gives each when it is whole."""
        from clipsay.video.encoding import write_excerpts

        with self._open(path) as track:
            yield from write_excerpts(track, jobs)

    @contextmanager
    def _open(self, path: str | Path) -> Iterator["Track"]:
        from av import FFmpegError

        from clipsay.video.container import MediaFile, UnreadableError
        from clipsay.video.track import Track

        try:
            with MediaFile(path, self.on_progress) as file, closing(Track(file)) as track:
                yield track
        except UnreadableError as error:
            raise VideoError(f"{path}: {error}") from error
        except FFmpegError as error:
            raise VideoError(f"{path}: cannot be decoded: {error.strerror}") from error
        except OSError as error:
            raise VideoError(f"{path}: {(error.strerror or str(error)).lower()}") from error


_READER = Reader()
duration, sample, shots = _READER.duration, _READER.sample, _READER.shots


def sample_arrays(
    frames: Pixels | Sequence[Pixels],
    samplings: Sequence[Sampling],
    fps: float = 30.0,
    start: float | None = None,
    end: float | None = None,
) -> Footage:
    """As `sample`, for frames already decoded: each (height, width, 3), RGB, uint8."""
    from clipsay.video.sampling import sample_frames

    if not 0 < fps < math.inf:
        raise VideoError(f"frames: fps must be above zero, not {fps}")
    try:
        arrays = [np.asarray(frame) for frame in frames]
    except (TypeError, ValueError) as error:
        raise VideoError(f"frames: expected arrays, not {type(frames).__name__}") from error
    if not arrays:
        raise VideoError("frames: there are none")
    for index, array in enumerate(arrays):
        if array.ndim != 3 or array.shape[2] != 3 or not array.size:
            raise VideoError(
                f"frames: frame {index} has shape {array.shape}; pass a sequence of frames, "
                "each (height, width, 3)"
            )
        if array.dtype != np.uint8:
            raise VideoError(f"frames: frame {index} is {array.dtype}; pass uint8, from 0 to 255")
    start, end = start or 0.0, min(len(arrays) / fps, math.inf if end is None else end)
    if not 0 <= start < end:
        raise VideoError(f"frames: there are none from {start:g} s to {end:g} s")
    return sample_frames(arrays, samplings, fps, start, end)


def _span(
    path: str | Path, track: "Track", start: float | None, end: float | None
) -> tuple[float, float]:
    """The part of the span that has a picture."""
    start, end = start or 0.0, math.inf if end is None else end
    if not 0 <= start < end:
        raise VideoError(f"{path}: {start:g} s to {end:g} s is not a span of time")
    if start >= track.end:
        ends = "is cut short" if track.truncated else "ends"
        raise VideoError(f"{path}: nothing at {start:g} s: the video {ends} at {track.end:.1f} s")
    if end <= track.start:
        raise VideoError(f"{path}: nothing by {end:g} s: the video starts at {track.start:.1f} s")
    return float(max(start, track.start)), float(min(end, track.end))
