"""The videos that a user names or hands over, as clips."""

import io
import math
import os
import reprlib
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, BinaryIO

from clipsay.arguments import is_path
from clipsay.datasets import Clip, is_dataset, read_dataset
from clipsay.errors import ClipsayError, UsageError, VideoError
from clipsay.progress import notice
from clipsay.results import Failure
from clipsay.storage import writing
from clipsay.video.folders import Listing, matches

if TYPE_CHECKING:
    from typing_extensions import TypeIs

StrPath = str | os.PathLike[str]
Paths = StrPath | Iterable[StrPath]
VideoFile = StrPath | bytes | bytearray | memoryview | BinaryIO
Globs = str | Iterable[str]


def file_clip(video: StrPath, start: float | None = None, end: float | None = None) -> Clip:
    """A file that no dataset lists has no id."""
    return Clip("", video=video if isinstance(video, Path) else Path(video), start=start, end=end)


def as_paths(paths: Paths, argument: str = "paths") -> list[Path]:
    is_several = isinstance(paths, Iterable) and not isinstance(paths, str | bytes | io.IOBase)
    given = [*paths] if is_several and isinstance(paths, Iterable) else [paths]
    for path in given:
        if not is_path(path) or path == "":  # `Path` would take "" for the working folder.
            raise UsageError(f"{argument}: expected a path or several, not {reprlib.repr(path)}")
    return [Path(path) for path in given if is_path(path)]


def is_video_file(video: object) -> "TypeIs[VideoFile]":
    """As opposed to decoded frames."""
    is_data = isinstance(video, bytes | bytearray | memoryview)
    return is_data or is_path(video) or hasattr(video, "read")


@contextmanager
def on_disk(video: VideoFile) -> Iterator[tuple[Path, str | None]]:
    """A path to read, and the name that results should have.

    A video is read more than once, and by another process, so bytes and open files are copied.
    """
    if isinstance(video, str | os.PathLike):
        yield Path(video), os.fspath(video)
        return
    file = io.BytesIO(video) if isinstance(video, bytes | bytearray | memoryview) else video
    # Other kinds of file, such as a member of an archive, have names that are no paths.
    is_local = isinstance(getattr(file, "raw", file), io.FileIO) and is_path(file.name)
    name = os.fspath(file.name) if is_local else None
    with TemporaryDirectory(prefix="clipsay-") as folder:
        _copy(file, path := Path(folder, "video"))
        try:
            yield path, name
        except VideoError as error:
            raise VideoError(str(error).replace(str(path), name or "video")) from None


def _copy(file: BinaryIO, path: Path) -> None:
    """All of it, since one that was just written stands at its end. It is left where it stood."""
    try:
        if not isinstance(file.read(0), bytes):
            raise UsageError("video: expected a file opened in binary mode, with 'rb'")
        at = file.tell() if getattr(file, "seekable", bool)() else None
    except (OSError, ValueError, TypeError) as error:
        raise UsageError(f"video: expected a file that is open for reading: {error}") from error
    with writing(path), path.open("wb") as copy:
        if at is not None:
            file.seek(0)
        shutil.copyfileobj(file, copy)
        if at is not None:
            file.seek(at)


def expand(
    paths: Paths,
    videos: StrPath | None = None,
    start: float | None = None,
    end: float | None = None,
    *,
    split: str | None = None,
    ids: StrPath | None = None,
    exclude: Globs = (),
) -> list[Clip | Failure]:
    """Each path is a video, a folder or a dataset. `videos` holds those that datasets name."""
    paths, globs = as_paths(paths), [*map(str, as_paths(exclude or (), "--exclude"))]
    if not 0 <= (start or 0) < (math.inf if end is None else end):
        raise UsageError("a span needs a start of 0 or more, and an end after it")
    if (start, end) != (None, None) and (dataset := next(filter(is_dataset, paths), None)):
        raise UsageError(f"{dataset}: a dataset's rows give their own start and end")
    if (split or ids) and not any(map(is_dataset, paths)):
        raise UsageError("--split and --ids choose among a dataset's clips")

    def read(path: Path) -> Sequence[Clip | Failure]:
        if os.path.isdir(path):  # noqa: PTH112
            return _in_folder(path, start, end, globs)
        if not is_dataset(path):
            return [] if _is_excluded(path, globs) else [file_clip(path, start, end)]
        # A native row is a clip. In other layouts, a row may be one of a clip's captions.
        merge = path.suffix.lower() not in (".jsonl", ".ndjson")
        names, folder = Path(ids) if ids else None, Path(videos) if videos else None
        clips = read_dataset(path, split=split, ids=names, videos=folder, merge=merge)
        return [clip for clip in clips if not (clip.video and _is_excluded(clip.video, globs))]

    inputs: list[Clip | Failure] = []
    for path in paths:
        try:
            inputs += read(path)
        except ClipsayError as error:
            inputs.append(Failure(str(path), str(error)))
    if paths and globs and not inputs:
        raise UsageError("--exclude leaves no video")
    return inputs


def _is_excluded(video: Path, globs: Sequence[str]) -> bool:
    """By its own name, or by that of a folder in its path as it was typed."""
    return bool(globs) and any(matches(path, globs) for path in (video, *video.parents[:-1]))


def _in_folder(
    folder: Path, start: float | None, end: float | None, globs: Sequence[str]
) -> list[Clip | Failure]:
    listing = Listing(folder, globs)
    if passed_over := _passed_over(listing):
        notice(f"{folder}: passed over {passed_over}")
    return [
        Failure(str(path), f"{path}: {listing.unreadable[path]}")
        if path in listing.unreadable
        else file_clip(path, start, end)
        for path in listing.paths
    ] or [Failure(str(folder), f"{folder}: holds no videos")]


def _passed_over(listing: Listing) -> str:
    """As in "3 files that are not videos (2 .jpg, 1 .txt), 1 excluded folder"."""
    counts = [f"{count} {kind}{'s' * (count > 1)}" for kind, count in listing.left_out.items()]
    if total := len(listing.other_files):
        suffixes = Counter(path.suffix.lower() for path in listing.other_files)
        files = "file that is not a video" if total == 1 else "files that are not videos"
        kinds = [
            f"{n} {repr(end)[1:-1] or 'with no extension'}" for end, n in suffixes.most_common()
        ]
        counts.insert(0, f"{total} {files} ({', '.join(kinds[:8])}{', ...' * (len(kinds) > 8)})")
    return ", ".join(counts)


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
    """A clip for each row, since a row of `caption`'s may be one shot of a video."""
    return read_dataset(path, split=split, ids=ids, videos=videos, merge=False, captioned=True)
