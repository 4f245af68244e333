"""Finding the files of clips that are known only by name."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from clipsay.datasets.clip import Clip
from clipsay.datasets.messages import counted
from clipsay.datasets.names import NameIndex, every_name, is_video_name
from clipsay.errors import DatasetError


def with_videos(clips: list[Clip], folder: Path) -> list[Clip]:
    """Looks under `folder` for each clip that has no file. One that is not there stays as it is."""
    if not folder.is_dir():
        raise DatasetError(f"{folder}: not a folder of videos")
    index = NameIndex(([name], name) for name in _video_names(folder))
    located, ambiguous = [], []
    for clip in clips:
        has_file = clip.video is not None and os.path.isfile(clip.video)  # noqa: PTH113
        found = [] if has_file else index.find(every_name(clip))[1]
        if len(found) > 1:
            ambiguous.append(clip.id)
        located.append(replace(clip, video=folder / found[0]) if found else clip)
    if ambiguous:
        fault = counted(ambiguous, "clip", "with an ambiguous stem")
        raise DatasetError(f"{folder}: {fault}: several videos here have that name")
    return located


def _video_names(folder: Path) -> Iterator[str]:
    """Paths within the folder. Links are followed, as data often lives elsewhere, but only once."""
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        within = Path(parent).relative_to(folder).as_posix()
        yield from (f"{within}/{name}" for name in files if is_video_name(name))
