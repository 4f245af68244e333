"""`clipsay split`."""

from pathlib import Path
from typing import Annotated

import typer

from clipsay.cli.options import (
    BriefOption,
    DetailOption,
    DeviceOption,
    ExcludeOption,
    ModelOption,
    PrecisionOption,
    PrefixOption,
    SecondsOption,
    VideosOption,
)


def split(
    paths: Annotated[list[Path], typer.Argument(help="Videos, folders or datasets.")],
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="DIR", help="For the clips. Resumes.")
    ],
    min_length: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="A shorter shot is left out.  [default: 1]"),
    ] = None,
    max_length: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="A longer shot is divided.  [default: 10]"),
    ] = None,
    manifest: Annotated[
        bool, typer.Option("--manifest", help="Also list the clips in DIR/dataset.json.")
    ] = False,
    model: ModelOption = None,
    brief: BriefOption = False,
    detail: DetailOption = False,
    prefix: PrefixOption = "",
    exclude: ExcludeOption = None,
    start: SecondsOption = None,
    end: SecondsOption = None,
    videos: VideosOption = None,
    beam: Annotated[int | None, typer.Option(min=1, max=100, help="The search's width.")] = None,
    device: DeviceOption = "cpu",
    precision: PrecisionOption = None,
    cache: Annotated[bool, typer.Option(help="Keep and reuse features and captions.")] = True,
) -> None:
    """Cut videos into a clip for each shot, with a caption beside each."""
    from clipsay.pipeline.model import load_model

    made = load_model(model, device=device, precision=precision, cache=cache, beam=beam).split(
        paths,
        output,
        min_length=min_length,
        max_length=max_length,
        brief=brief,
        detail=detail,
        prefix=prefix,
        manifest=manifest,
        start=start,
        end=end,
        videos=videos,
        exclude=exclude or (),
    )
    raise typer.Exit(bool(made.failures))
