"""Finding the files of clips that are known only by name."""

import os
from dataclasses import replace
from pathlib import Path

from clipsay.datasets.clip import Clip
from clipsay.datasets.messages import counted
from clipsay.datasets.names import NameIndex, every_name
from clipsay.errors import DatasetError


def has_video(clip: Clip) -> bool:
    return clip.video is not None and os.path.isfile(clip.video)  # noqa: PTH113


def as_typed(clip: Clip, file: Path) -> Clip:
    """A dataset's paths start at its own folder, but `clipsay caption`'s at the working one."""
    if clip.video is None or has_video(clip) or not clip.video.is_relative_to(file.parent):
        return clip
    from_here = replace(clip, video=clip.video.relative_to(file.parent))
    return from_here if has_video(from_here) else clip


def files_under(folder: Path) -> tuple[list[Path], list[Path]]:
    """The videos, and the other files."""
    from clipsay.video.folders import Listing  # Loads PyAV, which scoring a file must not pay for.

    listing = Listing(folder)
    return listing.paths, listing.other_files


def with_videos(clips: list[Clip], folder: Path) -> list[Clip]:
    """Looks under `folder` for each clip that has no file. One that is not there stays as it is."""
    if not folder.is_dir():
        raise DatasetError(f"{folder}: not a folder of videos")
    index = NameIndex(([str(path.relative_to(folder))], path) for path in files_under(folder)[0])
    located, ambiguous = [], []
    for clip in clips:
        found = [] if has_video(clip) else index.find(every_name(clip))[1]
        if len(found) > 1:
            ambiguous.append(clip.id)
        located.append(replace(clip, video=found[0]) if found else clip)
    if ambiguous:
        fault = counted(ambiguous, "clip", "with an ambiguous stem")
        raise DatasetError(f"{folder}: {fault}: several videos here have that name")
    return located
