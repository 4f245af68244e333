"""What `caption` notes in a journal, and how a later run knows its inputs again."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from clipsay.datasets import Clip
from clipsay.datasets.videos import has_video
from clipsay.outputs.journal import Journal, relative
from clipsay.results import Failure
from clipsay.storage import cache_key

JOURNAL = ".clipsay-journal"


@dataclass(frozen=True)
class Task:
    """An input, as a later run will recognise it."""

    item: Clip | Failure
    source: str  # A digest of its id and its absolute path.
    stamp: str | None = None  # Of its size, modification time and span. None if it is not there.
    path: str = ""  # Absolute.
    aliases: tuple[str, ...] = ()  # Digests that outlast a move.


def tasks_of(inputs: Iterable[Clip | Failure], folder: Path) -> list[Task]:
    """`folder` is the one that the output is in."""
    tasks, mentions, real = [], Counter[str](), cache(os.path.realpath)
    for item in inputs:
        path = item.video and Path(item.video).absolute()
        mentions[name := f"{item.id} {path}"] += 1
        source = cache_key(name, str(mentions[name]))
        if not (path and isinstance(item, Clip) and has_video(item)):
            tasks.append(Task(item, source))
            continue
        status = path.stat()
        stamp = cache_key(repr((item.start, item.end, status.st_size, status.st_mtime_ns)))
        place = relative(Path(real(path.parent), path.name), real(folder)).as_posix()
        marks = [
            (place, status.st_size),  # It was copied or moved with the output.
            place,  # It was moved with the output, and has changed.
            (path.name, stamp),  # It was moved without the output.
        ]
        aliases = tuple(cache_key(repr((item.id, mark))) for mark in marks)
        tasks.append(Task(item, source, stamp, str(path), aliases))
    return tasks


class Receipt(NamedTuple):
    """Says that a file with this digest ends in one input's results.

    It is stored as a list, so a new field goes last, with a default. Those of clipsay 0.1.0 end
    with `stamp`.
    """

    digest: str = ""  # Of the file's name and its results so far.
    after: str = ""  # The digest before the last line.
    start: int = 0  # The same for all the lines of one attempt at one input.
    source: str = ""
    style: str = ""  # A digest of the model, the options and the format.
    stamp: str | None = None  # The state that the video was in; None until it is finished.
    captions: int = 0  # How many the attempt has given so far.
    name: str = ""  # Of the file, when it was written.
    format: str = ""
    version: str = ""  # Of clipsay.
    path: str = ""
    aliases: Sequence[str] = ()

    def of(self, task: Task) -> "Receipt":
        """With the place where the input is now."""
        path, aliases = task.path or self.path, task.aliases or self.aliases
        return self._replace(source=task.source, path=path, aliases=aliases)

    def valid_aliases(self) -> Sequence[str]:
        """A video that is still in its place has not moved, though it may have been copied."""
        return self.aliases[:1] if os.path.exists(self.path) else self.aliases  # noqa: PTH110

    def is_finished(self, style: str, stamp: str | None) -> bool:
        """A video that has since gone, perhaps with its drive, keeps its results."""
        return self.style == style and bool(self.stamp) and stamp in (self.stamp, None)

    @property
    def progress(self) -> tuple[bool, int]:
        """An attempt replaces an earlier one only if it got as far."""
        return (True, 0) if self.stamp is not None else (False, self.captions)

    @property
    def has_captions(self) -> bool:
        return any(self.progress)


def journal_at(path: Path) -> Journal[Receipt]:
    return Journal(path, lambda fields: Receipt(*fields[: len(Receipt._fields)]))


def hasher(name: str, data: bytes = b"") -> "hashlib.blake2b":
    return hashlib.blake2b(os.fsencode(name) + data, digest_size=12)
