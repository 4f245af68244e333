"""Where a run's results go: standard output, one file of lines, or a subtitle file a video."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Protocol

from clipsay.datasets import Clip
from clipsay.errors import UsageError
from clipsay.outputs.files import ResultFile
from clipsay.outputs.journal import Journal, Receipt
from clipsay.results import Failure
from clipsay.storage import cache_key, writing

BARE = "bare "  # Begins the style of a lone sentence, which names no video and may be replaced.
_JOURNAL = ".clipsay-journal"


@dataclass(frozen=True)
class Task:
    """An input, as a later run will recognise it."""

    item: Clip | Failure
    source: str  # Of its name and place.
    stamp: str | None  # Of its size, modification time and span. None if it is not there.


def tasks_of(inputs: Iterable[Clip | Failure]) -> list[Task]:
    tasks, mentions = [], Counter[str]()
    for item in inputs:
        name = f"{item.id} {item.video and Path(item.video).absolute()}"
        mentions[name] += 1
        tasks.append(Task(item, cache_key(name, str(mentions[name])), _stamp(item)))
    return tasks


def _stamp(item: Clip | Failure) -> str | None:
    if isinstance(item, Failure) or item.video is None or not os.path.exists(item.video):  # noqa: PTH110
        return None
    status = item.video.stat()
    return cache_key(repr((item.start, item.end, status.st_size, status.st_mtime_ns)))


class Destination(Protocol):
    def has(self, task: Task) -> bool:
        """Whether an earlier run finished it. Raises UsageError if its file is not ours."""

    def write(self, task: Task, pieces: Iterable[str]) -> None: ...

    def finish(self, task: Task) -> None:
        """Says that what was just written is all of its results."""

    def close(self) -> None: ...


class StandardOutput:
    def has(self, task: Task) -> bool:
        return False

    def write(self, task: Task, pieces: Iterable[str]) -> None:
        for piece in pieces:
            with writing("standard output"):
                print(piece, end="", flush=True)

    def finish(self, task: Task) -> None:
        pass

    def close(self) -> None:
        pass


class LineFile:
    """All inputs in one file. New results are added at its end, and put in order on closing."""

    def __init__(self, path: Path, style: str, tasks: Sequence[Task]) -> None:
        with writing(path):
            self._journal = Journal(path.with_name(f".{path.name}{_JOURNAL}"))
        self._file = ResultFile(path, self._journal)
        self._style = style
        self._sources = dict.fromkeys(task.source for task in tasks)
        others = [
            receipt
            for receipt, _ in self._file.entries.values()
            if receipt.stamp and receipt.source not in self._sources
        ]
        if any(other.style != style and not other.style.startswith(BARE) for other in others):
            raise UsageError(f"{path}: left alone: it holds other videos, done with other options")
        self._order = [*(receipt.source for receipt in others), *self._sources]
        self._is_current = all(e.receipt.style == style for e in self._file.entries.values())

    def has(self, task: Task) -> bool:
        entry = self._file.entries.get(task.source)
        return entry is not None and _is_finished(entry.receipt, self._style, self._stamp(task))

    def write(self, task: Task, pieces: Iterable[str]) -> None:
        for number, piece in enumerate(pieces):
            if not self._is_current:
                self._file.clear()
                self._is_current = True
            self._file.append(piece, task.source, self._style, continues=number > 0)

    def finish(self, task: Task) -> None:
        self._file.finish(task.source, self._stamp(task) or "")

    def close(self) -> None:
        if self._is_current:
            file = ResultFile(self._file.path, self._journal)  # Ctrl-C may have come mid-write.
            file.keep([source for source in self._order if source in file.entries])

    @staticmethod
    def _stamp(task: Task) -> str | None:
        """Lines also hold the video's path, as it was typed."""
        return task.stamp and cache_key(task.stamp, str(task.item.video))


class SubtitleFiles:
    """A file for each video, with one journal for each folder."""

    def __init__(self, paths: dict[str, Path], style: str, chosen: bool) -> None:
        """`paths` is by source. One that the user has `chosen` may pass to another video."""
        self._paths, self._style, self._chosen = paths, style, chosen
        self._journal = lru_cache(16)(Journal)

    def has(self, task: Task) -> bool:
        if task.source not in self._paths or not (file := self._open(task)).entries:
            return False
        [(receipt, _)] = file.entries.values()
        # A video that was moved with its archive keeps its stamp.
        if receipt.source == task.source or (task.stamp and receipt.stamp == task.stamp):
            return _is_finished(receipt, self._style, task.stamp)
        if receipt.stamp and not self._chosen:
            raise UsageError(f"{file.path}: left alone: it holds another video's subtitles")
        return False

    def write(self, task: Task, pieces: Iterable[str]) -> None:
        for number, piece in enumerate(pieces):
            if number == 0:
                self._file = self._open(task)
                self._file.clear()
            self._file.append(piece, task.source, self._style, continues=number > 0)

    def finish(self, task: Task) -> None:
        self._file.finish(task.source, task.stamp or "")

    def close(self) -> None:
        pass

    def _open(self, task: Task) -> ResultFile:
        path = self._paths[task.source]
        with writing(path):
            return ResultFile(path, self._journal(path.with_name(_JOURNAL)))


def _is_finished(receipt: Receipt, style: str, stamp: str | None) -> bool:
    """A video that has since gone, perhaps with its drive, keeps its results."""
    return receipt.style == style and bool(receipt.stamp) and stamp in (receipt.stamp, None)
