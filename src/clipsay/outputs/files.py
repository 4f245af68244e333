"""A file of results that grows as they come, and holds nothing that its journal does not know."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from clipsay.errors import ClipsayError, UsageError
from clipsay.outputs.journal import Journal, Receipt
from clipsay.storage import atomic, writing


class Entry(NamedTuple):
    """The latest results of one input."""

    receipt: Receipt
    end: int


class _Text:
    """Follows a file's text by its digest and size, without holding it."""

    def __init__(self, name: str) -> None:
        self._hash, self.size = hashlib.blake2b(os.fsencode(name), digest_size=12), 0

    def add(self, data: bytes) -> str:
        """Gives the digest so far."""
        self._hash.update(data)
        self.size += len(data)
        return self._hash.hexdigest()


class ResultFile:
    def __init__(self, path: Path, journal: Journal) -> None:
        """Raises UsageError for a file that someone else wrote or edited."""
        self.path, self._journal = path, journal
        self.entries: dict[str, Entry] = {}  # By source.
        self._text, self._size_on_disk = _Text(path.name), 0
        with writing(path):
            if path.exists() and not (path.is_file() and self._read()):
                raise UsageError(f"{path}: left alone: clipsay did not write it, or it was edited")

    def append(self, text: str, source: str, style: str, continues: bool) -> None:
        size, after, data = self._text.size, self._text.add(b""), text.encode()
        start = self.entries[source].receipt.start if continues else size
        receipt = Receipt(self._text.add(data), after, start, source, style, None)
        with writing(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.touch()
            self._check_unchanged()
            self._journal.add([receipt])
            try:
                with self.path.open("r+b") as file:
                    file.truncate(file.seek(size))
                    file.write(data)
            except OSError:  # A full disk must not leave half a result.
                os.truncate(self.path, size)
                raise
        self.entries[source] = Entry(receipt, self._text.size)
        self._size_on_disk = self._text.size

    def finish(self, source: str, stamp: str) -> None:
        receipt, end = self.entries[source]
        with writing(self.path):
            self._journal.add([receipt := receipt._replace(stamp=stamp)])
        self.entries[source] = Entry(receipt, end)

    def clear(self) -> None:
        """The next addition replaces all that is there."""
        self.entries, self._text = {}, _Text(self.path.name)

    def keep(self, sources: Sequence[str]) -> None:
        """Leaves only these inputs' latest results, in this order, as the last act on the file.

        The journal must be the file's own.
        """
        kept = [self.entries[source] for source in sources]
        starts, ends = [entry.receipt.start for entry in kept], [entry.end for entry in kept]
        if [*starts, self._size_on_disk] == [0, *ends]:
            return
        text, receipts = _Text(self.path.name), list[Receipt]()
        with atomic(self.path.resolve()) as draft:
            with self.path.open("rb") as old, draft.open("wb") as new:
                for receipt, end in kept:
                    old.seek(receipt.start)
                    new.write(data := old.read(end - receipt.start))
                    receipts += _moved(receipt, data, text)
            self._check_unchanged()
            self._journal.add(receipts)
        self._journal.keep_only(receipts)

    def _read(self) -> bool:
        """Whether all of the file is ours."""
        receipts = self._journal.receipts
        self._size_on_disk = self.path.stat().st_size
        if not receipts:
            return not self._size_on_disk
        known = digest = self._text.add(b"")
        with self.path.open("rb") as lines:
            for line in lines:
                if not line.endswith(b"\n"):
                    # Half a line is ours only where we had announced more, as a power cut leaves.
                    announced = any(receipt.after == known for receipt in receipts.values())
                    return bool(self.entries) and digest == known and announced
                if receipt := receipts.get(digest := self._text.add(line)):
                    self.entries[receipt.source], known = Entry(receipt, self._text.size), digest
        return digest == known

    def _check_unchanged(self) -> None:
        if self.path.stat().st_size != self._size_on_disk:
            raise ClipsayError(f"{self.path}: something else is writing to it")


def _moved(receipt: Receipt, data: bytes, text: _Text) -> Iterator[Receipt]:
    """Adds an entry's `data` to another `text`, and gives a receipt for each line."""
    start = text.size
    for line in data.splitlines(keepends=True):
        after, digest = text.add(b""), text.add(line)
        stamp = receipt.stamp if text.size == start + len(data) else None
        yield receipt._replace(digest=digest, after=after, start=start, stamp=stamp)
