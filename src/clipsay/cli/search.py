"""`clipsay search`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from clipsay.cli.options import DeviceOption, ModelOption, PrecisionOption, VideosOption


def search(
    text: Annotated[str, typer.Argument(help="What to look for.")],
    paths: Annotated[list[Path], typer.Argument(help="Videos, folders or datasets.")],
    top: Annotated[int, typer.Option(min=1, metavar="N", help="How many shots to list.")] = 10,
    per_video: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The most to list of one video.")
    ] = None,
    format: Annotated[Literal["text", "jsonl"], typer.Option(help="Of the results.")] = "text",
    model: ModelOption = None,
    videos: VideosOption = None,
    device: DeviceOption = "cpu",
    precision: PrecisionOption = None,
) -> None:
    """Find the shots that best match a description."""
    from clipsay.outputs.lines import hit_line, json_line, report
    from clipsay.pipeline.model import load_model
    from clipsay.progress import notice
    from clipsay.results import Failure, Hit

    searcher = load_model(model, device=device, precision=precision)
    results = searcher.search(text, paths, top=top, per_video=per_video, videos=videos)
    for result in results:
        report(result)
        if format == "jsonl":
            print(json_line(result), flush=True)
        elif isinstance(result, Hit):
            print(hit_line(result), flush=True)
    if not any(isinstance(result, Hit) for result in results):
        notice("clipsay: no match")
    raise typer.Exit(any(isinstance(result, Failure) for result in results))
