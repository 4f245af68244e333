"""`clipsay search`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from clipsay.cli import options


def search(
    text: Annotated[str, typer.Argument(help="What to look for.")],
    paths: Annotated[list[Path], typer.Argument(help="Videos, folders or datasets.")],
    top: Annotated[int, typer.Option(min=1, metavar="N", help="How many shots to list.")] = 10,
    per_video: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The most to list of one video.")
    ] = None,
    format: Annotated[Literal["text", "jsonl"], typer.Option(help="Of the results.")] = "text",
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE.html", help="Also show them as frames."),
    ] = None,
    exclude: options.ExcludeOption = None,
    model: options.ModelOption = None,
    videos: options.VideosOption = None,
    device: options.DeviceOption = "cpu",
    precision: options.PrecisionOption = None,
) -> None:
    """Find the shots that best match a description."""
    from clipsay.outputs.lines import hit_line, json_line, report
    from clipsay.pipeline.model import load_model
    from clipsay.progress import notice
    from clipsay.results import Failure, Hit

    if output:
        from clipsay.report import findings, writing

        writing.refuse_to_overwrite(output)
    searcher = load_model(model, device=device, precision=precision)
    results = searcher.search(
        text, paths, top=top, per_video=per_video, videos=videos, exclude=exclude or ()
    )
    for result in results:
        report(result)
        if format == "jsonl":
            print(json_line(result), flush=True)
        elif isinstance(result, Hit):
            print(hit_line(result), flush=True)
    if not any(isinstance(result, Hit) for result in results):
        notice("clipsay: no match")
    if output:
        findings.write_hits(results, text, output)
        notice(f"Wrote {output}.")
    raise typer.Exit(any(isinstance(result, Failure) for result in results))
