"""`clipsay caption`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from clipsay.cli.options import DeviceOption, ModelOption, PrecisionOption, VideosOption
from clipsay.progress import notice, track


def caption(
    paths: Annotated[list[Path], typer.Argument(help="Videos, folders or datasets.")],
    model: ModelOption = None,
    brief: Annotated[bool, typer.Option("--brief", help="A short, plain sentence.")] = False,
    format: Annotated[Literal["text", "jsonl"], typer.Option(help="Of the results.")] = "text",
    videos: VideosOption = None,
    beam: Annotated[int | None, typer.Option(min=1, max=100, help="1 is greedy search.")] = None,
    device: DeviceOption = "cpu",
    precision: PrecisionOption = None,
    cache: Annotated[bool, typer.Option(help="Keep and reuse each video's features.")] = True,
) -> None:
    """Say what happens in each video."""
    from clipsay.captioning.inputs import expand
    from clipsay.captioning.model import load_model
    from clipsay.captioning.results import Failure
    from clipsay.outputs.lines import json_line, printable, text_line

    captioner = load_model(model, device=device, precision=precision, cache=cache, beam=beam)
    inputs = list(expand(paths, videos))
    named, failed = len(inputs) > 1 or paths[0].is_dir(), False
    for result in track(captioner.caption_clips(inputs, brief=brief), "Captioning", len(inputs)):
        if trouble := result.error if isinstance(result, Failure) else result.warning:
            notice(f"clipsay: {printable(trouble)}")
        failed |= isinstance(result, Failure)
        if format == "jsonl":
            print(json_line(result), flush=True)
        elif not isinstance(result, Failure):
            print(text_line(result, named), flush=True)
    raise typer.Exit(failed)
