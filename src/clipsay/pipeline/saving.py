"""A whole run: paths in, and text, JSON Lines or subtitles out, skipping what is finished."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Literal, get_args

from clipsay.datasets import Clip
from clipsay.errors import UsageError
from clipsay.inputs import Globs, Paths, StrPath, as_paths, expand
from clipsay.outputs.destinations import (
    BARE,
    Destination,
    LineFile,
    StandardOutput,
    SubtitleFiles,
    Task,
    tasks_of,
)
from clipsay.outputs.lines import json_line, report, text_line
from clipsay.outputs.subtitles import cues
from clipsay.outputs.tree import mirrored
from clipsay.pipeline.model import Model
from clipsay.progress import bar, notice
from clipsay.results import Caption, Failure, Results
from clipsay.storage import cache_key

Format = Literal["text", "jsonl", "srt", "vtt"]
_SUBTITLES = ("srt", "vtt")


def write_captions(
    model: Model,
    paths: Paths,
    output: StrPath | None = None,
    *,
    format: Format | None = None,
    brief: bool = False,
    detail: bool = False,
    shots: bool | None = None,
    merge: bool = True,
    prefix: str = "",
    start: float | None = None,
    end: float | None = None,
    videos: Path | None = None,
    split: str | None = None,
    ids: Path | None = None,
    exclude: Globs = (),
    ray: str | None = None,
) -> list[Failure]:
    """Does what `clipsay caption` does, notices included, and gives the inputs that failed."""
    paths = as_paths(paths)
    if output == "":
        raise UsageError("--output: the name is empty")
    if output is not None and os.fspath(output) in ("-", "/dev/stdout"):
        output = None
    if not (
        tasks := tasks_of(expand(paths, videos, start, end, split=split, ids=ids, exclude=exclude))
    ):
        return []
    named = len(tasks) > 1 or any(path.is_dir() for path in paths)
    format = format or _format_of(output, paths)
    if format not in get_args(Format):
        raise UsageError(f"format {format!r} is none of {', '.join(get_args(Format))}")
    shots = True if shots is None and format in _SUBTITLES else shots
    # A bare sentence does not say which video it is of, so it cannot share a file.
    alone = [task.source for task in tasks if format == "text" and not named]
    options = model.options(brief=brief, detail=detail, shots=shots, merge=merge, prefix=prefix)
    style = BARE * bool(alone) + cache_key(model.signature, repr((format, options, alone)))

    with closing(_destination(output, format, style, paths, tasks, named)) as destination:
        todo = _unfinished(tasks, destination)
        failures: list[Failure] = []
        with bar("Captioning", len(todo)) as show:
            done = 0
            inputs = [task.item for task in todo]
            each = model.caption_each(
                inputs, options=options, ray=ray, watch=lambda share: show(done + share)
            )
            with closing(each):
                for task, results in zip(todo, each, strict=True):
                    before = len(failures)
                    destination.write(task, _pieces(_told(results, failures.append), format, named))
                    if len(failures) == before:
                        destination.finish(task)
                    show(done := done + 1)
    return failures


def _format_of(output: StrPath | None, paths: Sequence[Path]) -> Format:
    if output is None:
        return "text"
    suffix = Path(output).suffix.lower()
    if _is_folder(output) or (not suffix and any(path.is_dir() for path in paths)):
        return "srt"
    formats: dict[str, Format] = {".srt": "srt", ".vtt": "vtt"}
    formats |= dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl")
    return formats.get(suffix, "text")


def _is_folder(output: StrPath) -> bool:
    return os.path.isdir(output) or os.fspath(output).endswith(("/", os.sep))  # noqa: PTH112


def _destination(
    output: StrPath | None,
    format: Format,
    style: str,
    paths: Sequence[Path],
    tasks: Sequence[Task],
    named: bool,
) -> Destination:
    if output is None:
        if format in _SUBTITLES and len(tasks) > 1:
            raise UsageError("subtitles for several videos need --output DIR")
        return StandardOutput()
    target = Path(output)
    if target.is_file():
        _refuse_input(target, [*paths, *(task.item.video or "" for task in tasks)])
    if format not in _SUBTITLES:
        if _is_folder(output):
            raise UsageError(f"{target}: a folder takes subtitles; for {format}, name a file")
        return LineFile(target, style, tasks)
    is_file = not _is_folder(output) and (target.exists() or target.suffix.lower() == f".{format}")
    if is_file and len(tasks) > 1:
        raise UsageError(f"{target}: subtitles for several videos need a folder")
    if is_file or not (named or _is_folder(output)):
        (single := SubtitleFiles({tasks[0].source: target}, style, chosen=True)).has(tasks[0])
        return single
    clips = {task.source: task.item for task in tasks if isinstance(task.item, Clip)}
    if any(clip.id for clip in clips.values()):
        raise UsageError("a dataset's rows have no subtitle files; use --format jsonl")
    names = mirrored([clip.video for clip in clips.values() if clip.video], paths, f".{format}")
    files = {source: target / name for source, name in zip(clips, names, strict=True)}
    return SubtitleFiles(files, style, chosen=False)


def _refuse_input(output: Path, inputs: Iterable[StrPath]) -> None:
    if any(os.path.exists(path) and output.samefile(path) for path in inputs):  # noqa: PTH110
        raise UsageError(f"{output}: left alone: it is an input")


def _unfinished(tasks: Sequence[Task], destination: Destination) -> list[Task]:
    """A video whose subtitle file is someone else's becomes a failure."""
    todo = []
    for task in tasks:
        try:
            if not destination.has(task):
                todo.append(task)
        except UsageError as error:
            todo.append(Task(Failure(str(task.item.video), str(error)), task.source, None))
    if len(todo) < len(tasks):
        notice(f"Skipping {len(tasks) - len(todo)} of {len(tasks)}: finished by an earlier run.")
    return todo


def _told(results: Results, on_failure: Callable[[Failure], None]) -> Results:
    for result in results:
        report(result)
        if isinstance(result, Failure):
            on_failure(result)
        yield result


def _pieces(results: Results, format: Format, named: bool) -> Iterator[str]:
    if format in _SUBTITLES:
        return cues(results, format)
    if format == "jsonl":
        return (f"{json_line(result)}\n" for result in results)
    return (f"{text_line(result, named)}\n" for result in results if isinstance(result, Caption))
