"""The paths that a user names, as clips."""

import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from clipsay.datasets import Clip, is_dataset, read_dataset
from clipsay.datasets.videos import as_typed
from clipsay.errors import ClipsayError, UsageError, VideoError
from clipsay.outputs.lines import printable
from clipsay.progress import notice
from clipsay.results import Failure
from clipsay.video.folders import Listing, matches

StrPath = str | os.PathLike[str]
Paths = StrPath | Iterable[StrPath]
Globs = str | Iterable[str]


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
    exclude: Globs = (),
) -> list[Clip | Failure]:
    """Each path is a video, a folder or a dataset. `videos` holds those that datasets name."""
    paths, globs = as_paths(paths), _as_globs(exclude)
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
        clips = read_dataset(path, split=split, ids=ids, videos=videos, merge=merge)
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


def _as_globs(exclude: Globs) -> list[str]:
    globs = [str(glob) for glob in as_paths(exclude)]
    if "." in globs:
        raise UsageError("--exclude: expected a name or a pattern, such as '*.lrv'")
    return globs


def _is_excluded(video: Path, globs: Sequence[str]) -> bool:
    """By its own name, or by that of a folder in its path as it was typed."""
    return bool(globs) and any(matches(path, globs) for path in (video, *video.parents[:-1]))


def _in_folder(
    folder: Path, start: float | None, end: float | None, globs: Sequence[str]
) -> list[Clip | Failure]:
    listing = Listing(folder, globs)
    if passed_over := _passed_over(listing):
        notice(printable(f"{folder}: passed over {passed_over}"))
    return [
        Failure(str(path), f"{path}: {listing.unreadable[path]}")
        if path in listing.unreadable
        else file_clip(path, start, end)
        for path in listing.paths
    ] or [Failure(str(folder), f"{folder}: holds no videos")]


def _passed_over(listing: Listing) -> str:
    """As in "3 files that are not videos (2 .jpg, 1 .txt), 1 excluded folder"."""
    counts = [f"{count} {kind}{'s' * (count > 1)}" for kind, count in listing.left_out.items()]
    if total := listing.other_files.total():
        files = "file that is not a video" if total == 1 else "files that are not videos"
        kinds = [
            f"{n} {end or 'with no extension'}" for end, n in listing.other_files.most_common()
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
    """`caption` writes paths as they were typed, wherever its output is saved."""
    clips = read_dataset(path, split=split, ids=ids, videos=videos, merge=False)
    return [as_typed(clip, path) for clip in clips]
