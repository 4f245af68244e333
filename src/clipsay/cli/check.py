"""`clipsay check`."""

import os
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from clipsay.cli import options
from clipsay.errors import UsageError


def check(
    path: Annotated[Path, typer.Argument(help="A video, a folder or a dataset.")],
    caption: Annotated[
        str | None, typer.Argument(help="Without it, a folder's or dataset's own are checked.")
    ] = None,
    model: options.ModelOption = None,
    format: Annotated[Literal["text", "jsonl"], typer.Option(help="Of the results.")] = "text",
    fail_under: Annotated[
        float | None,
        typer.Option(min=0, max=1, metavar="SUPPORT", help="Exit 1 if a caption has less."),
    ] = None,
    start: options.SecondsOption = None,
    end: options.SecondsOption = None,
    split: options.SplitOption = None,
    ids: options.IdsOption = None,
    videos: options.VideosOption = None,
    device: options.DeviceOption = "cpu",
    precision: options.PrecisionOption = None,
    cache: Annotated[bool, typer.Option(help="Keep and reuse features.")] = True,
) -> None:
    """Show which words of a caption the video supports."""
    from clipsay.datasets import is_dataset
    from clipsay.inputs import read_claims, with_caption
    from clipsay.outputs.lines import json_line, report
    from clipsay.outputs.verdicts import verdict_lines
    from clipsay.pipeline.model import load_model
    from clipsay.progress import notice, track
    from clipsay.results import Failure

    if not path.is_dir() and is_dataset(path) != (caption is None):
        raise UsageError(f"{path}: give a video and a caption, or a dataset alone")
    loaded = load_model(model, device=device, precision=precision, cache=cache)
    if caption is None:
        if (start, end) != (None, None):
            raise UsageError(f"{path}: a dataset's rows give their own start and end")
        clips = read_claims(path, split, ids, videos)
    else:
        clips = with_caption(path, caption, start, end)
        if path.is_dir():
            loaded.clip_checker.checker.claim(caption)  # So that a fault in it is told once.
    results, named = loaded.check_all(clips), caption is None or path.is_dir()
    total = sum(len(clip.captions) or 1 for clip in clips)
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    failed = weak = 0
    for result in track(results, "Checking", total):
        report(result)
        if format == "jsonl":
            print(json_line(result), flush=True)
        if isinstance(result, Failure):
            failed += 1
            continue
        weak += (result.support or 0) < (fail_under or 0)
        if format == "text":
            print(*verdict_lines(result, named, colour), sep="\n", flush=True)
    if weak:
        notice(f"clipsay: {path}: {weak} of {total} captions have a support under {fail_under}")
    raise typer.Exit(bool(failed or weak))
