"""The paths that a user names, as clips."""

import math
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from clipsay.datasets import Clip, is_dataset, read_dataset
from clipsay.datasets.videos import as_typed
from clipsay.errors import ClipsayError, UsageError, VideoError
from clipsay.results import Failure
from clipsay.video import find_videos

StrPath = str | os.PathLike[str]
Paths = StrPath | Iterable[StrPath]


def file_clip(video: StrPath, start: float | None = None, end: float | None = None) -> Clip:
    """A file that no dataset lists has no id."""
    return Clip("", video=video if isinstance(video, Path) else Path(video), start=start, end=end)


def as_paths(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths))


def expand(
    paths: Paths,
    videos: Path | None = None,
    start: float | None = None,
    end: float | None = None,
    *,
    split: str | None = None,
    ids: Path | None = None,
) -> list[Clip | Failure]:
    """Each path is a video, a folder or a dataset. `videos` holds those that datasets name."""
    paths = as_paths(paths)
    if not 0 <= (start or 0) < (math.inf if end is None else end):
        raise UsageError("a span needs a start of 0 or more, and an end after it")
    if (start, end) != (None, None) and (dataset := next(filter(is_dataset, paths), None)):
        raise UsageError(f"{dataset}: a dataset's rows give their own start and end")
    if (split or ids) and not any(map(is_dataset, paths)):
        raise UsageError("--split and --ids choose among a dataset's clips")

    def read(path: Path) -> list[Clip]:
        # A native row is a clip. In other layouts, a row may be one of a clip's captions.
        merge = path.suffix.lower() not in (".jsonl", ".ndjson")
        return read_dataset(path, split=split, ids=ids, videos=videos, merge=merge)

    return [item for path in paths for item in _expand(path, read, start, end)]


def _expand(
    path: Path, read: Callable[[Path], list[Clip]], start: float | None, end: float | None
) -> Sequence[Clip | Failure]:
    try:
        if path.is_dir():
            clips = [file_clip(video, start, end) for video in find_videos(path)]
        elif is_dataset(path):
            clips = read(path)
        else:
            clips = [file_clip(path, start, end)]
    except ClipsayError as error:
        return [Failure(str(path), str(error))]
    return clips or [Failure(str(path), f"{path}: holds no videos")]


def with_caption(path: Path, caption: str, start: float | None, end: float | None) -> list[Clip]:
    """A video, or each one in a folder."""
    clips = []
    for item in expand(path, start=start, end=end):
        if isinstance(item, Failure):
            raise VideoError(item.error)
        clips.append(replace(item, captions=(caption,)))
    return clips


def read_claims(
    path: Path, split: str | None = None, ids: Path | None = None, videos: Path | None = None
) -> list[Clip]:
    """`caption` writes paths as they were typed, wherever its output is saved."""
    clips = read_dataset(path, split=split, ids=ids, videos=videos, merge=False)
    return [as_typed(clip, path) for clip in clips]
