"""A file of any layout to clips."""

from collections.abc import Iterator
from pathlib import Path

from clipsay.datasets.clip import Clip
from clipsay.datasets.columns import Record
from clipsay.datasets.json_layouts import is_json, json_records
from clipsay.datasets.messages import opened
from clipsay.datasets.records import gather
from clipsay.datasets.splits import select, with_other_names
from clipsay.datasets.text_layouts import line_records, table_records
from clipsay.datasets.videos import with_videos
from clipsay.errors import DatasetError

_SUFFIXES = frozenset({".csv", ".json", ".jsonl", ".ndjson", ".tsv", ".txt"})


def is_dataset(path: Path) -> bool:
    """Whether a path names a dataset file rather than a video or a folder."""
    return path.suffix.lower() in _SUFFIXES and not path.is_dir()


def read_dataset(
    path: Path,
    *,
    split: str | None = None,
    ids: Path | None = None,
    videos: Path | None = None,
    merge: bool = True,
) -> list[Clip]:
    """Reads references or predictions, in file order, recognising the layout from the content.

    `split` is one that the file names, or a file of ids. `ids` is a two-column file that gives
    clips a second name, and with it MSVD's standard splits. `videos` is a folder in which to find
    clips by stem. Rows of one clip become one record, unless `merge` is off.
    """
    with opened(path) as text:
        clips = gather(_records(text), path.parent, merge=merge)
        described = {clip.id for clip in clips if clip.captions}
        if any(not (clip.captions or clip.error) and clip.id in described for clip in clips):
            # The layout lists its videos apart from its captions, so no row is a whole clip.
            clips = gather(_records(text), path.parent, merge=True)
        if not clips:
            raise DatasetError("holds no clips")
    if ids is not None:
        clips = with_other_names(clips, ids)
    if split is not None:
        clips = select(clips, split, source=path, msvd=ids is not None)
    return clips if videos is None else with_videos(clips, Path(videos))


def _records(text: str) -> Iterator[Record]:
    return json_records(text) if is_json(text) else table_records(text) or line_records(text)
