"""Receipts for what clipsay wrote, in a hidden file beside it.

They tell our files from other people's, and finished videos from unfinished ones. They are not in
the cache, so that a run resumes on another machine, or after the cache was deleted.
"""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from clipsay.datasets import Clip
from clipsay.results import Failure
from clipsay.storage import atomic, cache_key

JOURNAL = ".clipsay-journal"


@dataclass(frozen=True)
class Task:
    """An input, as a later run will recognise it."""

    item: Clip | Failure
    source: str  # A digest of its id and its absolute path.
    stamp: str | None = None  # Of its size, modification time and span. None if it is not there.
    path: str = ""  # Absolute.
    # Digests that outlast a move. The first also outlasts a copy, which leaves the original there.
    aliases: tuple[str, ...] = ()


def tasks_of(inputs: Iterable[Clip | Failure], folder: Path) -> list[Task]:
    """`folder` is the one that the output is in."""
    tasks, mentions, real = [], Counter[str](), cache(os.path.realpath)
    for item in inputs:
        path = item.video and Path(item.video).absolute()
        mentions[name := f"{item.id} {path}"] += 1
        source = cache_key(name, str(mentions[name]))
        if isinstance(item, Failure) or not (path and os.path.exists(path)):  # noqa: PTH110
            tasks.append(Task(item, source))
            continue
        status, where = path.stat(), Path(real(path.parent), path.name)
        stamp = cache_key(repr((item.start, item.end, status.st_size, status.st_mtime_ns)))
        with suppress(ValueError):  # On Windows, it may be on another drive.
            where = Path(os.path.relpath(where, real(folder)))
        marks = (where.as_posix(), status.st_size), where.as_posix(), (path.name, stamp)
        aliases = tuple(cache_key(repr((item.id, mark))) for mark in marks)
        tasks.append(Task(item, source, stamp, str(path), aliases))
    return tasks


class Receipt(NamedTuple):
    """Says that a file with this digest ends in one input's results.

    It is stored as a list, so a new field goes last, with a default.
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

    def other_names(self) -> Sequence[str]:
        """What a task has among its aliases if it is this video, moved or copied."""
        return self.aliases[:1] if os.path.exists(self.path) else self.aliases  # noqa: PTH110

    def is_finished(self, style: str, stamp: str | None) -> bool:
        """A video that has since gone, perhaps with its drive, keeps its results."""
        return self.style == style and bool(self.stamp) and stamp in (self.stamp, None)

    @property
    def worth(self) -> tuple[bool, int]:
        """An attempt replaces an earlier one only if it is worth as much."""
        return (True, 0) if self.stamp is not None else (False, self.captions)


def hasher(name: str, data: bytes = b"") -> "hashlib.blake2b":
    return hashlib.blake2b(os.fsencode(name) + data, digest_size=12)


class Journal:
    """A receipt is added before the writing that it vouches for, so no kill can part the two."""

    def __init__(self, path: Path) -> None:
        self.path, self._read_to = path, 0

    def read(self) -> list[Receipt]:
        """Those since the last call, whichever run added them."""
        receipts = []
        with suppress(FileNotFoundError, NotADirectoryError), self.path.open("rb") as lines:
            lines.seek(self._read_to)
            for line in lines:
                with suppress(ValueError, TypeError):  # A kill may have torn it.
                    receipts.append(Receipt(*json.loads(line)[: len(Receipt._fields)]))
                    self._read_to = lines.tell()
        return receipts

    def add(self, receipts: Iterable[Receipt]) -> None:
        with self.path.open("ab") as file:
            file.write(_encoded(receipts))

    def replace(self, receipts: Iterable[Receipt]) -> None:
        with atomic(self.path) as draft:
            draft.write_bytes(_encoded(receipts))


def _encoded(receipts: Iterable[Receipt]) -> bytes:
    """The break comes first, to end any torn line."""
    return "".join(f"\n{json.dumps(receipt)}" for receipt in receipts).encode()
