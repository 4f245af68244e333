"""The paths that a user names, as clips."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from clipsay.captioning.results import Failure
from clipsay.datasets import Clip, is_dataset, read_dataset
from clipsay.errors import ClipsayError
from clipsay.video import find_videos

StrPath = str | os.PathLike[str]


def file_clip(video: StrPath, start: float | None = None, end: float | None = None) -> Clip:
    """A file that no dataset lists has no id."""
    return Clip("", video=Path(video), start=start, end=end)


def expand(paths: Iterable[StrPath], videos: Path | None = None) -> Iterator[Clip | Failure]:
    """Each path is a video, a folder or a dataset. `videos` holds those that datasets name."""
    for path in map(Path, paths):
        try:
            if path.is_dir():
                clips = list(map(file_clip, find_videos(path)))
            elif is_dataset(path):
                clips = read_dataset(path, videos=videos, merge=False)
            else:
                clips = [file_clip(path)]
            yield from clips or [Failure(str(path), f"{path}: holds no videos")]
        except ClipsayError as error:
            yield Failure(str(path), str(error))
