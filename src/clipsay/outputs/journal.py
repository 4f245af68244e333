"""A hidden file beside an output, in which runs note what they write.

It tells our files from other people's, and finished videos from unfinished ones. It is not in the
cache, so that a run resumes on another machine, or after the cache was deleted.
"""

import json
import os
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

from filelock import FileLock, Timeout

from clipsay.errors import UsageError
from clipsay.storage import atomic, writing

Entry = TypeVar("Entry")


class Journal(Generic[Entry]):
    """A line of JSON for each entry. Add it before the writing, so no kill can part the two."""

    def __init__(self, path: Path, parse: Callable[[Any], Entry]) -> None:
        self.path, self._parse, self._read_to = path, parse, 0

    def read(self) -> list[Entry]:
        """Those since the last call, whichever run added them."""
        entries = []
        with suppress(FileNotFoundError, NotADirectoryError), self.path.open("rb") as lines:
            lines.seek(self._read_to)
            for line in lines:
                with suppress(ValueError, TypeError):  # A kill may have torn it.
                    entries.append(self._parse(json.loads(line)))
                    self._read_to = lines.tell()
        return entries

    def add(self, *entries: object) -> None:
        with self.path.open("ab") as file:
            file.write(_encoded(entries))

    def replace(self, *entries: object) -> None:
        with atomic(self.path) as draft:
            draft.write_bytes(_encoded(entries))


def _encoded(entries: Iterable[object]) -> bytes:
    """The break comes first, to end any torn line."""
    return "".join(f"\n{json.dumps(entry, default=str)}" for entry in entries).encode()


def locked(output: Path, lock: Path) -> AbstractContextManager[object]:
    """Keeps other runs from `output`, from now until the context is left."""
    with writing(output):
        try:
            return FileLock(lock).acquire(timeout=0)
        except Timeout:
            raise UsageError(f"{output}: another run of clipsay is writing to it") from None


def relative(path: Path, folder: str | Path) -> Path:
    """From an output's folder, so that it still holds when both move together."""
    try:
        return Path(os.path.relpath(path, folder))
    except ValueError:  # It is on another of Windows' drives.
        return path


def folded(name: str | Path) -> str:
    """The same for names that some file systems take for one."""
    return unicodedata.normalize("NFC", str(name)).casefold()
