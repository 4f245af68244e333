"""`clipsay tag`."""

import sys
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated, Literal

import typer

from clipsay.cli import options


def tag(
    paths: Annotated[list[Path], typer.Argument(help="Videos, folders or datasets.")],
    labels: Annotated[
        list[str], typer.Option(metavar="A,B", help="What to look for, as in person,animal,car.")
    ],
    format: Annotated[
        Literal["text", "jsonl", "csv"], typer.Option(help="Of the results.")
    ] = "text",
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE.html", help="Also show them as frames."),
    ] = None,
    exclude: options.ExcludeOption = None,
    model: options.ModelOption = None,
    start: options.SecondsOption = None,
    end: options.SecondsOption = None,
    videos: options.VideosOption = None,
    device: options.DeviceOption = "cpu",
    precision: options.PrecisionOption = None,
    cache: Annotated[bool, typer.Option(help="Keep and reuse features.")] = True,
) -> None:
    """Say which of some labels each video shows, and when."""
    from clipsay.outputs.lines import json_line, report
    from clipsay.outputs.tags import HEADER, tag_line, tag_row
    from clipsay.pipeline.model import load_model
    from clipsay.progress import notice
    from clipsay.results import Failure

    if output:
        from clipsay.report import findings, writing

        writing.refuse_to_overwrite(output)
    loaded = load_model(model, device=device, precision=precision, cache=cache)
    results = loaded.tag(
        paths, ",".join(labels), start=start, end=end, videos=videos, exclude=exclude or ()
    )
    if format != "text" and isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # As a file of that format is, in any locale.
    if format == "csv":
        print(f"\ufeff{HEADER}")  # Without the byte order mark, Excel does not read UTF-8.
    failed, told, shown = False, None, []
    for result in results:
        if output:
            shown.append(result)
        if isinstance(result, Failure) or (result.video, result.id) != told:
            report(result)
        failed, told = failed or isinstance(result, Failure), (result.video, result.id)
        if format == "jsonl":
            print(json_line(result), flush=True)
        elif not isinstance(result, Failure):
            print(tag_row(result) if format == "csv" else tag_line(result), flush=True)
    if output:
        findings.write_tags(shown, output)
        notice(f"Wrote {output}.")
    raise typer.Exit(failed)
