"""A file of results in which each line has a receipt, so that a later run can tell whose it is."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

from clipsay.errors import ClipsayError, UsageError
from clipsay.outputs.formats import Lines, format_named
from clipsay.outputs.receipts import JOURNAL, Receipt, hasher, journal_at
from clipsay.storage import atomic, writing


class Attempt(NamedTuple):
    """The lines that one input gave in one run."""

    receipt: Receipt  # Of the last of them.
    lines: list[str]


class LineFile:
    """It is whole, head and tail, after each call. `rewrite` comes before the first `append`."""

    def __init__(self, path: Path, layout: Lines) -> None:
        self._path, self._layout, self._expected_size = path, layout, _size(path)
        self._hash, self.length = hasher(path.name), 0  # Of the lines so far.
        self.journal = journal_at(path.with_name(f".{path.name}{JOURNAL}"))

    def read(self) -> list[Attempt]:
        """Raises UsageError for a file that someone else wrote or edited."""
        if not self._expected_size:
            return []
        path, data = self._path, self._path.read_bytes()
        # A file that was renamed or copied is known by the journal of its old name.
        for journal in [self.journal.path, *path.parent.glob(f".?*{JOURNAL}")]:
            if (attempts := _attempts(data, journal)) is not None:
                return attempts
        if self.journal.path.exists():
            raise UsageError(f"{path}: left alone: it has changed since clipsay wrote it")
        raise UsageError(
            f"{path}: left alone: nothing shows that clipsay wrote it "
            f"(if it was moved here, bring its hidden {JOURNAL} file too)"
        )

    def rewrite(self, attempts: Sequence[Attempt]) -> None:
        layout, pieces, receipts = self._layout, [], []
        self._hash, self.length = hasher(self._path.name), 0
        for last, lines in attempts:
            unfinished = last._replace(start=self.length, stamp=None)
            for line in lines:
                pieces.append(layout.piece(line, is_first=not self.length))
                receipts.append(self._chained(line, unfinished))
            receipts[-1] = receipts[-1]._replace(stamp=last.stamp)
        data = "".join([layout.head, *pieces, layout.ending(is_empty=not pieces)]).encode()
        with self._changing():
            if not self._path.exists() or self._path.read_bytes() != data:
                with atomic(self._path.resolve()) as draft:
                    draft.write_bytes(data)
                    self.journal.add(*receipts)
            self.journal.replace(*receipts)

    def append(self, line: str, receipt: Receipt) -> Receipt:
        old_end = self._layout.ending(is_empty := not self.length).encode()
        new_end = (self._layout.piece(line, is_empty) + self._layout.ending(False)).encode()
        with self._changing():
            self.journal.add(receipt := self._chained(line, receipt))
            at = self._path.stat().st_size - len(old_end)
            try:
                _write_end(self._path, at, new_end)
            except OSError:  # A full disk must not leave half a result.
                _write_end(self._path, at, old_end)
                raise
        return receipt

    def set_aside(self) -> Path:
        names = (self._path.with_name(f"{self._path.name}.{number}") for number in count(1))
        with self._changing():
            return self._path.rename(next(name for name in names if not os.path.lexists(name)))

    def _chained(self, line: str, receipt: Receipt) -> Receipt:
        after = self._hash.hexdigest()
        self._hash.update(f"{line}\n".encode())
        self.length += 1
        return receipt._replace(digest=self._hash.hexdigest(), after=after, name=self._path.name)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Other programs, such as an editor, know nothing of our lock."""
        with writing(self._path):
            if _size(self._path) != self._expected_size:
                raise ClipsayError(f"{self._path}: something else is writing to it")
            try:
                yield
            finally:
                self._expected_size = _size(self._path)


def _attempts(data: bytes, journal: Path) -> list[Attempt] | None:
    """None unless the journal has a receipt for every line."""
    if not (noted := journal_at(journal).read()):
        return None
    # The receipts of clipsay 0.1.0 have neither a name nor a format.
    name = noted[-1].name or journal.name[1:].removesuffix(JOURNAL)
    format = noted[-1].format or ("jsonl" if data.startswith(b'{"video"') else "text")
    receipts = {each.digest: each._replace(format=each.format or format) for each in noted}
    layout = format_named(format).lines
    if layout is None or not data.startswith(head := layout.head.encode()):
        return None
    *lines, torn = data.removeprefix(head).removesuffix(tail := layout.tail.encode()).split(b"\n")
    attempts, hash = list[Attempt](), hasher(name)
    for line in lines:
        hash.update((line := line.removesuffix(layout.separator.encode())) + b"\n")
        if (receipt := receipts.get(hash.hexdigest())) is None:
            return None
        last = attempts[-1].receipt if attempts else None
        goes_on = last and (last.source, last.start) == (receipt.source, receipt.start)
        attempts.append(Attempt(receipt, attempts.pop().lines if goes_on else []))
        attempts[-1].lines.append(line.decode())
    # Half a line is ours only where we had announced more, as a power cut leaves it.
    announced = attempts and any(receipt.after == hash.hexdigest() for receipt in noted)
    return attempts if tail.startswith(torn) or announced else None


def _size(path: Path) -> int | None:
    return path.stat().st_size if path.exists() else None


def _write_end(path: Path, at: int, data: bytes) -> None:
    with path.open("r+b") as file:
        file.seek(at)
        file.write(data)
        file.truncate()
