"""`clipsay caption`."""

import sys
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated

import typer

from clipsay.cli.options import (
    BriefOption,
    DetailOption,
    DeviceOption,
    ExcludeOption,
    FeaturesOption,
    IdsOption,
    ModelOption,
    PrecisionOption,
    PrefixOption,
    SecondsOption,
    SplitOption,
    VideosOption,
)
from clipsay.cli.ray_option import RayOption
from clipsay.outputs.formats import FORMATS


def caption(
    paths: Annotated[list[Path], typer.Argument(help="Videos, folders or datasets.")],
    model: ModelOption = None,
    brief: BriefOption = False,
    detail: DetailOption = False,
    prefix: PrefixOption = "",
    shots: Annotated[
        bool | None,
        typer.Option(help="A caption for each shot.  [default: for subtitles, and over a minute]"),
    ] = None,
    merge: Annotated[bool, typer.Option(help="Join neighbouring shots that say the same.")] = True,
    exclude: ExcludeOption = None,
    format: Annotated[
        str | None,
        typer.Option(
            metavar=f"[{'|'.join(FORMATS)}]",
            help="Of the results.  [default: by the output's name, or text]",
        ),
    ] = None,
    output: Annotated[
        str | None,
        typer.Option(
            "--output", "-o", metavar="PATH", help="A file, or a folder of files. Resumes."
        ),
    ] = None,
    start: SecondsOption = None,
    end: SecondsOption = None,
    split: SplitOption = None,
    ids: IdsOption = None,
    videos: VideosOption = None,
    features: FeaturesOption = None,
    beam: Annotated[int | None, typer.Option(min=1, max=100, help="The search's width.")] = None,
    device: DeviceOption = "cpu",
    precision: PrecisionOption = None,
    cache: Annotated[bool, typer.Option(help="Keep and reuse features and captions.")] = True,
    ray: RayOption = None,
) -> None:
    """Say what happens in each video."""
    from clipsay.features.precomputed import feature_files
    from clipsay.pipeline.model import load_model
    from clipsay.pipeline.saving import write_captions

    if format not in (None, "text") and isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # As a file of that format is, in any locale.
    files = feature_files(features or ())
    failures = write_captions(
        load_model(
            model, device=device, precision=precision, cache=cache, beam=beam, features=files
        ),
        paths,
        output,
        format=format,
        brief=brief,
        detail=detail,
        shots=shots,
        merge=merge,
        prefix=prefix,
        exclude=exclude or (),
        start=start,
        end=end,
        videos=videos,
        split=split,
        ids=ids,
        ray=ray,
    )
    raise typer.Exit(bool(failures))
