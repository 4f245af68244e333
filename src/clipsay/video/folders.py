"""The videos under a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from clipsay.errors import VideoError
from clipsay.suffixes import VIDEO_SUFFIX

_Entries = list[os.DirEntry[str]]


def find_videos(folder: str | Path) -> Iterator[Path]:
    """Sorted and recursive, without hidden files. Links are followed, to each folder once."""
    root = Path(folder)
    try:
        entries = _listed(root)
    except OSError as error:
        raise VideoError(f"{root}: {(error.strerror or str(error)).lower()}") from error
    return _walk(root, entries, root.resolve(), set())


def _walk(folder: Path, entries: _Entries, root: Path, seen: set[Path]) -> Iterator[Path]:
    for entry in entries:
        path = folder / entry.name
        try:
            # Only a link costs a call to the file system; `Path` takes a loop for no folder.
            is_folder = path.is_dir() if entry.is_symlink() else entry.is_dir()
            inside = _contents(path, root, seen) if is_folder else None
        except OSError:
            yield path  # reading it then fails by name; skipping it would lose videos in silence
            continue
        if inside is not None:
            yield from _walk(path, inside, root, seen)
        elif VIDEO_SUFFIX.search(path.name):
            yield path


def _listed(folder: Path) -> _Entries:
    with os.scandir(folder) as entries:
        return sorted((e for e in entries if not e.name.startswith(".")), key=lambda e: e.name)


def _contents(folder: Path, root: Path, seen: set[Path]) -> _Entries:
    real = folder.resolve()
    # What lies under the root is listed by its own name, and what lies above it was not asked for.
    leads_back = folder.is_symlink() and (real.is_relative_to(root) or root.is_relative_to(real))
    if leads_back or real in seen:
        return []
    seen.add(real)
    return _listed(folder)
