"""Which format a run writes and where: to standard output, one file, or a file for each video."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self

import clipsay
from clipsay.datasets import Clip
from clipsay.errors import UsageError
from clipsay.inputs import StrPath
from clipsay.outputs.formats import Context, Lines, Sidecar, format_named, names_by_suffix
from clipsay.outputs.receipts import Receipt, Task
from clipsay.outputs.result_file import ResultFile
from clipsay.outputs.sidecars import SidecarFiles, mirrored
from clipsay.results import Caption, Results
from clipsay.storage import writing


class Destination(Protocol):
    def has(self, task: Task) -> bool:
        """Whether an earlier run finished it."""

    def write(self, task: Task, results: Results, context: Context) -> None: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class Target:
    """What `--output` and `--format` mean together."""

    path: Path | None  # None is standard output.
    is_folder: bool
    format: str
    layout: Lines | Sidecar

    @classmethod
    def choose(
        cls, output: StrPath | None, format: str | None, paths: Sequence[Path], named: bool
    ) -> Self:
        """`named` says that the `paths` are a folder or several videos."""
        if output == "":
            raise UsageError("--output: the name is empty")
        path = None if output is None or str(output) in ("-", "/dev/stdout") else Path(output)
        is_folder = path is not None and _is_folder(output or "", format, paths, named)
        format = format or ("srt" if is_folder else _format_of(path))
        kinds = format_named(format)
        layout = kinds.sidecar if is_folder else kinds.lines or kinds.sidecar
        if layout is None:
            raise UsageError(f"{path}: is a folder, and {format} is written to one file")
        return cls(path, is_folder, format, layout)

    @property
    def folder(self) -> Path:
        path = self.path or Path()
        return path if self.is_folder else path.parent

    def open(self, style: str, paths: Sequence[Path], tasks: Sequence[Task]) -> Destination:
        """Raises UsageError, before any work is done, if the output cannot take these tasks."""
        path, layout = self.path, self.layout
        if isinstance(layout, Sidecar) and not self.is_folder and len(tasks) > 1:
            raise UsageError(f"{self.format} for several videos needs a folder: --output DIR/")
        if path is None:
            return StandardOutput(layout)
        if os.path.isfile(path):  # noqa: PTH113
            _refuse_input(path, [*paths, *(task.item.video or "" for task in tasks)])
        run = Receipt(style=style, format=self.format, version=clipsay.__version__)
        if isinstance(layout, Lines):
            return ResultFile(path, layout, run, tasks)
        if not self.is_folder:
            single = SidecarFiles({tasks[0].source: path}, layout, run, chosen=True)
            single.has(tasks[0])  # Refuses someone else's file.
            return single
        clips = {task.source: task.item for task in tasks if isinstance(task.item, Clip)}
        if any(clip.id for clip in clips.values()):
            raise UsageError("a dataset's rows have no files of their own; use --output NAME.jsonl")
        videos = [clip.video for clip in clips.values() if clip.video]
        suffix = format_named(self.format).suffixes[0]
        names = mirrored(videos, paths, suffix, layout.keeps_extension)
        files = {source: path / name for source, name in zip(clips, names, strict=True)}
        return SidecarFiles(files, layout, run, chosen=False)


def _is_folder(output: StrPath, format: str | None, paths: Sequence[Path], named: bool) -> bool:
    """A name that is not there yet is a folder's if the run has a file for each video to give."""
    if os.path.isdir(output) or os.fspath(output).endswith(("/", os.sep)):  # noqa: PTH112
        return True
    if not named or os.path.exists(output):  # noqa: PTH110
        return False
    suffix = Path(output).suffix.lower()
    if format is None:
        return not suffix and any(map(os.path.isdir, paths))
    kinds = format_named(format)
    is_files_name = bool(suffix) if kinds.lines else suffix in names_by_suffix()
    return kinds.sidecar is not None and not is_files_name


def _format_of(path: Path | None) -> str:
    if path is None or not path.suffix:
        return "text"
    if format := (names := names_by_suffix()).get(path.suffix.lower()):
        return format
    raise UsageError(
        f"{path}: cannot write {path.suffix} files: end the name in one of {' '.join(names)}, "
        "or in / for a folder, or give --format"
    )


def _refuse_input(output: Path, inputs: Iterable[StrPath]) -> None:
    if any(os.path.exists(path) and output.samefile(path) for path in inputs):  # noqa: PTH110
        raise UsageError(f"{output}: left alone: it is an input")


class StandardOutput:
    def __init__(self, layout: Lines | Sidecar) -> None:
        self._layout, self._is_empty = layout, True
        if isinstance(layout, Lines):
            self._print(layout.head)

    def has(self, task: Task) -> bool:
        return False

    def write(self, task: Task, results: Results, context: Context) -> None:
        if isinstance(self._layout, Sidecar):
            for piece in self._layout.pieces(r for r in results if isinstance(r, Caption)):
                self._print(piece)
            return
        for result in results:
            if (line := self._layout.line(result, context)) is not None:
                self._print(self._layout.piece(line, self._is_empty))
                self._is_empty = False

    def close(self) -> None:
        if isinstance(self._layout, Lines):
            self._print(self._layout.ending(self._is_empty))

    @staticmethod
    def _print(text: str) -> None:
        with writing("standard output"):
            print(text, end="", flush=True)
