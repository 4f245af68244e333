"""Finding a clip by id, by the end of its path, or by its file stem."""

import os
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from clipsay.datasets.clip import Clip
from clipsay.suffixes import VIDEO_SUFFIX

Item = TypeVar("Item")


def composed(text: str) -> str:
    """Accents in one spelling: macOS stores them as separate characters."""
    return unicodedata.normalize("NFC", text)


def is_video_name(name: str) -> bool:
    return VIDEO_SUFFIX.search(name) is not None


def stem(name: str) -> str:
    """A name without folders or a video suffix. Other dots stay, for `take.1` is not `take.2`."""
    return VIDEO_SUFFIX.sub("", composed(name).replace("\\", "/").rpartition("/")[2])


def every_name(clip: Clip) -> tuple[str, ...]:
    if clip.video is None:
        return clip.names
    # Path.resolve would ask the disk about every folder of every clip.
    return (os.path.abspath(clip.video), *clip.names)  # noqa: PTH100


def short_names(paths: Sequence[Path]) -> list[str]:
    """As few of each path's last parts as tell them all apart."""
    parts = [Path(os.path.abspath(path)).parts for path in paths]  # noqa: PTH100
    depth = 1
    while len({each[-depth:] for each in parts}) < len(set(parts)):
        depth += 1
    return [Path(*each[-depth:]).as_posix() for each in parts]


class NameIndex(Generic[Item]):
    """Items by their names. The more of a path's end two names share, the better they match."""

    def __init__(self, entries: Iterable[tuple[Iterable[str], Item]]) -> None:
        self._items: dict[tuple[int, str], list[Item]] = {}
        for names, item in entries:
            for key in {key for name in names for key in _keys(name)}:
                self._items.setdefault(key, []).append(item)

    def find(self, names: Iterable[str]) -> tuple[int, list[Item]]:
        """How well the best name matches (0 for the stem alone), and its items in their order."""
        known = (key for name in names for key in _keys(name) if key in self._items)
        best = max(known, key=lambda key: key[0], default=None)
        return (0, []) if best is None else (best[0], self._items[best])


def _keys(name: str) -> Iterator[tuple[int, str]]:
    *folders, file = composed(name).replace("\\", "/").split("/")
    bare, above = VIDEO_SUFFIX.sub("", file), ""
    for depth, folder in enumerate([*reversed(folders), ""]):
        yield 2 * depth, above + bare
        yield 2 * depth + 1, above + file
        above = f"{folder}/{above}"
