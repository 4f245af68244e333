"""The videos under a folder, and a count of what else is there."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from clipsay.errors import VideoError
from clipsay.suffixes import NUMBERED_SUFFIXES, SHARED_WITH_TEXT, VIDEO_SUFFIX

# Where Synology, QNAP, Windows, macOS and Linux keep previews, snapshots and deleted files.
_SYSTEM_FOLDERS = {
    *("@eadir", "#recycle", "#snapshot", "@sharebin", "@sharesnap", "@tmp"),
    *("@recycle", "@recently-snapshot", "@__thumb", "@transcode"),
    *("$recycle.bin", "system volume information"),
    *("__macosx", "network trash folder", "lost+found"),
}


def find_videos(folder: str | Path) -> Iterator[Path]:
    """Sorted and recursive, without hidden files, previews and recycle bins."""
    return iter(Listing(Path(folder)).paths)


class Listing:
    """Links are followed, to each folder once."""

    def __init__(self, folder: Path, exclude: Sequence[str] = ()) -> None:
        # A folder that cannot be read stands among the videos, so that none is lost in silence.
        self.paths: list[Path] = []
        self.unreadable: dict[Path, str] = {}  # The cause for each of those.
        self.other_files: list[Path] = []
        self.left_out = Counter[str]()  # By kind, as in "hidden video".
        self._exclude, self._root = exclude, Path(os.path.realpath(folder))
        self._seen: set[Path] = set()
        try:
            self._walk(folder)
        except OSError as error:
            raise VideoError(f"{folder}: {_cause(error)}") from error

    def _walk(self, folder: Path) -> None:
        with os.scandir(folder) as found:
            entries = sorted(found, key=lambda entry: entry.name)
        for entry in entries:
            path = folder / entry.name
            try:
                # Only a link costs a call to the file system; `Path` takes a loop for no folder.
                if path.is_dir() if entry.is_symlink() else entry.is_dir():
                    self._add_folder(path)
                else:
                    self._add_file(path)
            except OSError as error:
                self.paths.append(path)
                self.unreadable[path] = _cause(error)

    def _add_folder(self, folder: Path) -> None:
        real, root = folder.resolve(), self._root
        # What lies under the root is listed by its own name. What lies above was not asked for.
        is_near = real.is_relative_to(root) or root.is_relative_to(real)
        if folder.name.startswith(".") or folder.name.lower() in _SYSTEM_FOLDERS:
            self.left_out["hidden or system folder"] += 1
        elif matches(folder, self._exclude):
            self.left_out["excluded folder"] += 1
        elif real not in self._seen and not (folder.is_symlink() and is_near):
            self._seen.add(real)
            self._walk(folder)

    def _add_file(self, path: Path) -> None:
        if path.name.startswith("."):
            # macOS keeps a file's attributes in "._NAME".
            if VIDEO_SUFFIX.search(path.name) and not path.name.startswith("._"):
                self.left_out["hidden video"] += 1
        elif not _is_video(path):
            self.other_files.append(path)
        elif matches(path, self._exclude):
            self.left_out["excluded video"] += 1
        else:
            self.paths.append(path)


def matches(path: Path, globs: Sequence[str]) -> bool:
    """Whether a glob fits the end of the path, in any letter case. `**` is any run of folders."""

    def parts(path: Path) -> list[str]:
        return [part.casefold() for part in path.parts]

    return any(
        _ends_with(parts(path.absolute()), parts(Path(glob))) for glob in globs if glob != "."
    )


def _ends_with(names: Sequence[str], globs: Sequence[str]) -> bool:
    if not (names and globs):
        return not globs
    if globs[-1] == "**":
        return _ends_with(names, globs[:-1]) or _ends_with(names[:-1], globs)
    fits = names[-1] == globs[-1] or fnmatchcase(names[-1], globs[-1])  # As "[2020] Trip" is.
    return fits and _ends_with(names[:-1], globs[:-1])


def _is_video(path: Path) -> bool:
    if path.suffix.lower() in SHARED_WITH_TEXT and path.is_file():
        with suppress(OSError), path.open("rb") as file:
            return b"\0" in (head := file.read(4096)) or not head
    return bool(VIDEO_SUFFIX.search(path.name)) or path.suffix in NUMBERED_SUFFIXES


def _cause(error: OSError) -> str:
    return (error.strerror or str(error)).lower()
