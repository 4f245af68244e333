"""One file for all of a run's results. Each is added as it comes, and they end in input order."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from clipsay.errors import ClipsayError, UsageError
from clipsay.outputs.formats import Context, Lines, format_named
from clipsay.outputs.journal import JOURNAL, Journal, Receipt, Task, hasher
from clipsay.progress import notice
from clipsay.results import Caption, Failure, Results
from clipsay.storage import atomic, cache_key, writing

BARE = "bare "  # Begins the style of a lone sentence, which names no video and may be replaced.


class _Attempt(NamedTuple):
    """The lines that one input gave in one run."""

    receipt: Receipt  # Of the last of them.
    lines: list[str]


class ResultFile:
    def __init__(self, path: Path, run: Receipt, tasks: Sequence[Task]) -> None:
        """`run` has the style, format and version of what will be written.

        Raises UsageError for a file that someone else wrote or edited.
        """
        self._path, self._run, self._layout = (
            path,
            run._replace(name=path.name),
            _layout(run.format),
        )
        self._journal = Journal(path.with_name(f".{path.name}{JOURNAL}"))
        self._is_open = False  # Until there is something to add, the file stays as it is.
        with writing(path), ExitStack() as stack:
            if path.exists() and not path.is_file():
                raise UsageError(f"{path}: left alone: it is not a file")
            try:
                stack.enter_context(FileLock(path.with_name(f".{path.name}.clipsay-lock"), 0))
            except Timeout:
                raise ClipsayError(f"{path}: another clipsay run is writing to it") from None
            self._load(tasks)
            self._lock = stack.pop_all()

    def _load(self, tasks: Sequence[Task]) -> None:
        path, run, self._seen = self._path, self._run, self._size()
        self._best: dict[str, _Attempt] = {}  # By source.
        for attempt in _read(path, self._journal):
            self._keep_if_best(attempt)
        self._follow_moves(tasks)
        sources = dict.fromkeys(task.source for task in tasks)
        others = [
            receipt
            for receipt, _ in self._best.values()
            if receipt.source not in sources and any(receipt.worth)
        ]
        # What another version wrote may differ for that reason alone.
        styles = {other.style for other in others if other.version == run.version} - {run.style}
        if not all(style.startswith(BARE) for style in styles):
            raise UsageError(f"{path}: left alone: it holds other videos, done with other options")
        self._order = [*(other.source for other in others), *sources]
        self._can_mix = all(_can_mix(receipt, run) for receipt, _ in self._best.values())

    def has(self, task: Task) -> bool:
        attempt = self._best.get(task.source)
        return attempt is not None and attempt.receipt.is_finished(self._run.style, _stamp(task))

    def write(self, task: Task, results: Results, context: Context) -> None:
        """The task's earlier results stay until these are as good."""
        receipt, lines, failed = self._run.of(task), list[str](), False
        for result in results:
            line = self._layout.line(result, context)
            failed |= isinstance(result, Failure)
            receipt = receipt._replace(captions=receipt.captions + isinstance(result, Caption))
            if line is not None and (self._can_mix or receipt.captions):
                receipt = self._append(line, receipt, is_first=not lines)
                lines.append(line)
                self._keep_if_best(_Attempt(receipt, lines))
        if lines and not failed:
            receipt = receipt._replace(stamp=_stamp(task) or "")
            with writing(self._path):
                self._journal.add([receipt])
            self._keep_if_best(_Attempt(receipt, lines))

    def close(self) -> None:
        with self._lock:
            if self._can_mix and (self._best or self._is_open):
                self._rewrite()

    def _keep_if_best(self, attempt: _Attempt) -> None:
        earlier = self._best.get(source := attempt.receipt.source)
        if earlier is None or attempt.receipt.worth >= earlier.receipt.worth:
            self._best[source] = attempt

    def _follow_moves(self, tasks: Sequence[Task]) -> None:
        """Gives each task the results that it got under another path."""
        sources, unclaimed = {task.source for task in tasks}, defaultdict[str, list[str]](list)
        for receipt, _ in reversed(self._best.values()):
            if receipt.source not in sources:
                # The first release's receipts have no aliases, but a stamp outlasts a move too.
                for name in receipt.other_names() or [receipt.stamp or ""]:
                    unclaimed[name].append(receipt.source)
        for task in tasks:
            for name in filter(None, [*task.aliases, _stamp(task)]):
                while task.source not in self._best and (earlier := unclaimed.get(name)):
                    if attempt := self._best.pop(earlier.pop(), None):
                        self._best[task.source] = attempt
            if attempt := self._best.get(task.source):
                self._best[task.source] = attempt._replace(receipt=attempt.receipt.of(task))

    def _append(self, line: str, receipt: Receipt, is_first: bool) -> Receipt:
        """The file is whole after each call, tail and all."""
        if not self._can_mix:
            self._start_afresh()
        if not self._is_open:
            self._rewrite()
            self._is_open = True
        layout, start = self._layout, self._lines if is_first else receipt.start
        receipt = self._vouch(line, receipt._replace(start=start))
        old_end = layout.ending(is_empty := self._lines == 1).encode()
        new_end = layout.piece(line, is_empty) + layout.ending(False)
        with self._changing():
            self._journal.add([receipt])
            at = self._path.stat().st_size - len(old_end)
            try:
                _write_end(self._path, at, new_end.encode())
            except OSError:  # A full disk must not leave half a result.
                _write_end(self._path, at, old_end)
                raise
        return receipt

    def _rewrite(self) -> None:
        """Leaves each input's best attempt, in order."""
        self._hash, self._lines, receipts = hasher(self._path.name), 0, []
        kept = [self._best[source] for source in self._order if source in self._best]
        for last, lines in kept:
            last = last._replace(start=self._lines, name=self._path.name)
            receipts += [self._vouch(line, last._replace(stamp=None)) for line in lines[:-1]]
            receipts.append(self._vouch(lines[-1], last))
        layout, body = self._layout, enumerate(line for _, lines in kept for line in lines)
        pieces = (layout.piece(line, number == 0) for number, line in body)
        data = "".join([layout.head, *pieces, layout.ending(not kept)]).encode()
        with self._changing():
            if not self._path.exists() or self._path.read_bytes() != data:
                with atomic(self._path.resolve()) as draft:
                    draft.write_bytes(data)
                    self._journal.add(receipts)
            self._journal.replace(receipts)

    def _vouch(self, line: str, receipt: Receipt) -> Receipt:
        after = self._hash.hexdigest()
        self._hash.update(f"{line}\n".encode())
        self._lines += 1
        return receipt._replace(digest=self._hash.hexdigest(), after=after)

    def _start_afresh(self) -> None:
        """Results in another format are kept in a file of their own."""
        if any(any(r.worth) and not r.style.startswith(BARE) for r, _ in self._best.values()):
            names = (self._path.with_name(f"{self._path.name}.{number}") for number in count(1))
            with self._changing():
                kept = self._path.rename(next(name for name in names if not os.path.lexists(name)))
            notice(f"{self._path}: its earlier results, in another format, are now in {kept}")
        self._best, self._can_mix = {}, True

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Other programs, such as an editor, know nothing of our lock."""
        with writing(self._path):
            if self._size() != self._seen:
                raise ClipsayError(f"{self._path}: something else is writing to it")
            try:
                yield
            finally:
                self._seen = self._size()

    def _size(self) -> int | None:
        return self._path.stat().st_size if self._path.exists() else None


def _read(path: Path, own: Journal) -> list[_Attempt]:
    """A file that was renamed or copied is known by the journal of its old name."""
    if not path.exists() or not (data := path.read_bytes()):
        return []
    for journal in [own, *map(Journal, path.parent.glob(f".?*{JOURNAL}"))]:
        if receipts := journal.read():
            # The first release's receipts have neither a name nor a format.
            name = receipts[-1].name or journal.path.name[1:].removesuffix(JOURNAL)
            format = receipts[-1].format or ("jsonl" if data.startswith(b'{"video"') else "text")
            known = {r.digest: r._replace(format=r.format or format) for r in receipts}
            if (attempts := _attempts(data, name, _layout(format), known)) is not None:
                return attempts
    if own.path.exists():
        raise UsageError(f"{path}: left alone: it has changed since clipsay wrote it")
    raise UsageError(
        f"{path}: left alone: nothing shows that clipsay wrote it "
        f"(if it was moved here, bring its hidden {JOURNAL} file too)"
    )


def _attempts(
    data: bytes, name: str, layout: Lines, receipts: dict[str, Receipt]
) -> list[_Attempt] | None:
    """None unless the receipts vouch for all of the file."""
    head, tail = layout.head.encode(), layout.tail.encode()
    if not data.startswith(head):
        return None
    *lines, torn = data.removeprefix(head).removesuffix(tail).split(b"\n")
    attempts, hash = list[_Attempt](), hasher(name)
    known, waiting = hash.hexdigest(), list[bytes]()
    for line in lines:
        waiting.append(line := line.removesuffix(layout.separator.encode()))
        hash.update(line + b"\n")
        if receipt := receipts.get(hash.hexdigest()):
            last = attempts[-1].receipt if attempts else None
            goes_on = last and (last.source, last.start) == (receipt.source, receipt.start)
            so_far = attempts.pop().lines if goes_on else []
            so_far += map(bytes.decode, waiting)
            attempts.append(_Attempt(receipt, so_far))
            known, waiting = receipt.digest, []
    # Half a line is ours only where we had announced more, as a power cut leaves it.
    announced = attempts and any(receipt.after == known for receipt in receipts.values())
    return attempts if not waiting and (tail.startswith(torn) or announced) else None


def _can_mix(old: Receipt, new: Receipt) -> bool:
    if old.style.startswith(BARE) or new.style.startswith(BARE):
        return old.style == new.style
    return old.format == new.format


def _layout(format: str) -> Lines:
    layout = format_named(format).lines
    assert layout is not None
    return layout


def _stamp(task: Task) -> str | None:
    """Lines also hold the video's path, as it was typed."""
    return task.stamp and cache_key(task.stamp, str(task.item.video))


def _write_end(path: Path, at: int, data: bytes) -> None:
    with path.open("r+b") as file:
        file.seek(at)
        file.write(data)
        file.truncate()
