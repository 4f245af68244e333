"""A whole run: paths in, and results out in any format, skipping what is finished."""

import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain

from clipsay.arguments import checked
from clipsay.errors import ClipsayError
from clipsay.inputs import Globs, Paths, StrPath, as_paths, expand
from clipsay.outputs.destinations import Destination, Target
from clipsay.outputs.formats import Context, Lines, Sidecar
from clipsay.outputs.lines import report
from clipsay.outputs.receipts import Task, tasks_of
from clipsay.outputs.result_file import BARE
from clipsay.outputs.sidecars import SidecarError
from clipsay.pipeline.captioning import Options
from clipsay.pipeline.model import Model
from clipsay.progress import bar, notice
from clipsay.results import Caption, Failure, Results
from clipsay.storage import cache_key
from clipsay.video.recording import recording


@checked
def write_captions(
    model: Model,
    paths: Paths,
    output: StrPath | None = None,
    *,
    format: str | None = None,
    brief: bool = False,
    detail: bool = False,
    shots: bool | None = None,
    merge: bool = True,
    prefix: str = "",
    start: float | None = None,
    end: float | None = None,
    videos: StrPath | None = None,
    split: str | None = None,
    ids: StrPath | None = None,
    exclude: Globs = (),
    ray: str | None = None,
) -> list[Failure]:
    """Does what `clipsay caption` does, notices included, and gives the inputs that failed."""
    paths = as_paths(paths)
    options = model.options(brief=brief, detail=detail, shots=shots, merge=merge, prefix=prefix)
    if not (inputs := expand(paths, videos, start, end, split=split, ids=ids, exclude=exclude)):
        return []
    named = len(inputs) > 1 or any(map(os.path.isdir, paths))
    target = Target.choose(output, format, paths, named)
    if options.shots is None and isinstance(target.layout, Sidecar):
        options = replace(options, shots=target.layout.shots)
    tasks = tasks_of(inputs, target.folder)
    failures: list[Failure] = []

    def tell(result: Caption | Failure) -> Caption | Failure:
        report(result)
        if isinstance(result, Failure):
            failures.append(result)
        return result

    style = _style(model, options, target, [] if named else tasks)
    with closing(target.open(style, paths, tasks)) as destination:
        todo, done = _unfinished(tasks, destination), 0
        with bar("Captioning", len(todo)) as show:
            each = model.caption_each(
                [task.item for task in todo],
                options=options,
                ray=ray,
                watch=lambda share: show(done + share),
            )
            with closing(each):
                for task, results in zip(todo, each, strict=True):
                    try:
                        destination.write(task, *_in_context(map(tell, results), target, named))
                    except SidecarError as error:
                        tell(_failure(task, error))
                    show(done := done + 1)
    return failures


def _style(model: Model, options: Options, target: Target, lone: Sequence[Task]) -> str:
    """A digest of all that results depend on, besides the video. Journals store it."""
    # A bare sentence does not say which video it is of, so it cannot share a file.
    is_text = target.format == "text" and isinstance(target.layout, Lines)
    bare = [task.source for task in lone if is_text]
    length = {"default": False, "brief": True}.get(options.style, options.style)
    # Later options count only when set, so that adding one leaves finished results finished.
    later = [options.merge, options.prefix] if options.prefix or not options.merge else []
    parts = target.format, length, options.shots, bare, *later
    return BARE * bool(bare) + cache_key(model.signature, repr(parts))


def _unfinished(tasks: Sequence[Task], destination: Destination) -> list[Task]:
    """A video whose sidecar may not be written becomes a failure."""
    todo = []
    for task in tasks:
        try:
            if not destination.has(task):
                todo.append(task)
        except SidecarError as error:
            todo.append(replace(task, item=_failure(task, error)))
    if len(todo) < len(tasks):
        notice(f"Skipping {len(tasks) - len(todo)} of {len(tasks)}: finished by an earlier run.")
    return todo


def _in_context(results: Results, target: Target, named: bool) -> tuple[Results, Context]:
    if not (isinstance(target.layout, Lines) and target.layout.needs_recording):
        return results, Context(named)
    # A file is opened in this process only once the decoder's own has survived it.
    first = next(results)
    facts = recording(first.video) if isinstance(first, Caption) and first.video else ()
    return chain([first], results), Context(named, *facts)


def _failure(task: Task, error: ClipsayError) -> Failure:
    return Failure(str(task.item.video), str(error))
