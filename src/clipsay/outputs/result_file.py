"""One file for all of a run's results. Each is added as it comes, and they end in input order."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

from clipsay.errors import UsageError
from clipsay.outputs.formats import Context, Lines
from clipsay.outputs.journal import locked
from clipsay.outputs.line_file import Attempt, LineFile
from clipsay.outputs.receipts import Receipt, Task
from clipsay.progress import notice
from clipsay.results import Caption, Failure, Results
from clipsay.storage import cache_key, writing

BARE = "bare "  # Begins the style of a lone sentence, which names no video and may be replaced.


class ResultFile:
    """Keeps each input's best attempt. Until there is something to add, the file stays as it is."""

    def __init__(self, path: Path, layout: Lines, run: Receipt, tasks: Sequence[Task]) -> None:
        """`run` has the style, format and version of what will be written."""
        self._path, self._layout, self._run = path, layout, run
        self._best: dict[str, Attempt] = {}  # By source.
        self._is_begun = False
        with writing(path), ExitStack() as stack:
            if path.exists() and not path.is_file():
                raise UsageError(f"{path}: left alone: it is not a file")
            stack.enter_context(locked(path, path.with_name(f".{path.name}.clipsay-lock")))
            self._file = LineFile(path, layout)
            for attempt in self._file.read():
                self._keep_if_best(attempt)
            self._follow_moves(tasks)
            self._order = [*self._other_sources(tasks), *(task.source for task in tasks)]
            self._can_mix = all(_can_mix(receipt, run) for receipt, _ in self._best.values())
            self._lock = stack.pop_all()

    def has(self, task: Task) -> bool:
        attempt = self._best.get(task.source)
        return attempt is not None and attempt.receipt.is_finished(self._run.style, _stamp(task))

    def write(self, task: Task, results: Results, context: Context) -> None:
        receipt, lines, failed = self._run.of(task), list[str](), False
        for result in results:
            failed |= isinstance(result, Failure)
            receipt = receipt._replace(captions=receipt.captions + isinstance(result, Caption))
            line = self._layout.line(result, context)
            if line is not None and (self._can_mix or receipt.captions):
                self._begin()
                start = receipt.start if lines else self._file.length
                receipt = self._file.append(line, receipt._replace(start=start))
                lines.append(line)
                self._keep_if_best(Attempt(receipt, lines))
        if lines and not failed:
            with writing(self._path):
                self._file.journal.add(receipt := receipt._replace(stamp=_stamp(task) or ""))
            self._keep_if_best(Attempt(receipt, lines))

    def close(self) -> None:
        with self._lock:
            if self._can_mix and (self._best or self._is_begun):
                self._rewrite()

    def _keep_if_best(self, attempt: Attempt) -> None:
        earlier = self._best.get(source := attempt.receipt.source)
        if earlier is None or attempt.receipt.progress >= earlier.receipt.progress:
            self._best[source] = attempt

    def _follow_moves(self, tasks: Sequence[Task]) -> None:
        """Gives each task the results that it got under another path."""
        sources, unclaimed = {task.source for task in tasks}, defaultdict[str, list[str]](list)
        for receipt, _ in self._best.values():
            if receipt.source not in sources:
                # The receipts of clipsay 0.1.0 have no aliases, but a stamp outlasts a move too.
                for alias in receipt.valid_aliases() or [receipt.stamp or ""]:
                    unclaimed[alias].append(receipt.source)
        for task in tasks:
            aliases = filter(None, [*task.aliases, _stamp(task)])
            candidates = chain([task.source], *(unclaimed.get(alias, ()) for alias in aliases))
            if source := next((each for each in candidates if each in self._best), None):
                receipt, lines = self._best.pop(source)
                self._best[task.source] = Attempt(receipt.of(task), lines)

    def _other_sources(self, tasks: Sequence[Task]) -> list[str]:
        """Those with captions here that are not among the inputs. Their options must be ours."""
        run, sources = self._run, {task.source for task in tasks}
        others = [r for r, _ in self._best.values() if r.has_captions and r.source not in sources]
        # What another version wrote may differ for that reason alone.
        if any(r.version == run.version and r.style != run.style and _is_named(r) for r in others):
            fault = "it holds other videos, done with other options; name another --output"
            raise UsageError(f"{self._path}: left alone: {fault}")
        return [other.source for other in others]

    def _begin(self) -> None:
        """Results in another format are kept in a file of their own."""
        if not self._can_mix:
            if any(r.has_captions and _is_named(r) for r, _ in self._best.values()):
                kept = self._file.set_aside()
                notice(f"{self._path}: its earlier results, in another format, are now in {kept}")
            self._best, self._can_mix = {}, True
        if not self._is_begun:
            self._rewrite()
            self._is_begun = True

    def _rewrite(self) -> None:
        self._file.rewrite([self._best[source] for source in self._order if source in self._best])


def _is_named(receipt: Receipt) -> bool:
    """Whether its lines name their video."""
    return not receipt.style.startswith(BARE)


def _can_mix(old: Receipt, new: Receipt) -> bool:
    return old.format == new.format if _is_named(old) and _is_named(new) else old.style == new.style


def _stamp(task: Task) -> str | None:
    """Lines also hold the video's path, as it was typed."""
    return task.stamp and cache_key(task.stamp, str(task.item.video))
