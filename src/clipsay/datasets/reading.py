"""A file or folder of any layout to clips."""

import os
from collections.abc import Iterator
from pathlib import Path

from clipsay.datasets.clip import Clip
from clipsay.datasets.columns import Record
from clipsay.datasets.folders import listed_records, read_folder
from clipsay.datasets.json_layouts import is_json, json_records
from clipsay.datasets.messages import first_few, opened
from clipsay.datasets.printed import printed_records
from clipsay.datasets.records import gather
from clipsay.datasets.splits import select, with_other_names
from clipsay.datasets.text_layouts import line_records, table_records
from clipsay.datasets.videos import as_typed, has_video, with_videos
from clipsay.errors import DatasetError

_SUFFIXES = frozenset({".csv", ".json", ".jsonl", ".ndjson", ".tsv", ".txt"})


def is_dataset(path: Path) -> bool:
    """Whether a path names a dataset file rather than a video or a folder."""
    return path.suffix.lower() in _SUFFIXES and not os.path.isdir(path)  # noqa: PTH112


def read_dataset(
    path: Path,
    *,
    split: str | None = None,
    ids: Path | None = None,
    videos: Path | None = None,
    merge: bool = True,
    captioned: bool = False,
) -> list[Clip]:
    """Reads a file or a folder of references or predictions, recognising its layout.

    `split` is one that the file names, or a file of ids. `ids` is a two-column file that gives
    clips a second name, and with it MSVD's standard splits. `videos` is a folder in which to find
    clips by stem. Rows of one clip become one record, unless `merge` is off. With `captioned`, a
    file that only lists clips is an error.
    """
    found = read_folder(path) if path.is_dir() else path
    clips = _read_file(found, merge, captioned) if isinstance(found, Path) else found
    if ids is not None:
        clips = with_other_names(clips, ids)
    if split is not None:
        clips = select(clips, split, source=path, msvd=ids is not None)
    if videos is not None:
        return with_videos(clips, Path(videos))
    if isinstance(found, Path) and not any(map(has_video, clips)):
        return [as_typed(clip, found) for clip in clips]
    return clips


def _read_file(path: Path, merge: bool, captioned: bool) -> list[Clip]:
    with opened(path) as text:
        clips = gather(_records(path, text), path.parent, merge=merge)
        described = {clip.id for clip in clips if clip.captions}
        if any(not (clip.captions or clip.error) and clip.id in described for clip in clips):
            # The layout lists its videos apart from its captions, so no row is a whole clip.
            clips = gather(_records(path, text), path.parent, merge=True)
        if not clips:
            raise DatasetError("holds no clips")
        if captioned and not described and not any(clip.error for clip in clips):
            raise DatasetError(_no_captions(next(_records(path, text)).header))
    return clips


def _records(path: Path, text: str) -> Iterator[Record]:
    return (
        listed_records(path, text)
        or printed_records(text)
        or (json_records(text) if is_json(text) else table_records(text))
        or line_records(text)
    )


def _no_captions(header: tuple[str, ...]) -> str:
    if not header:
        return "lists clips, but holds no captions"
    return f"holds no captions: its columns are {first_few(header, 20)}; name theirs 'caption'"
