"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

ModelOption = Annotated[
    Path | None,
    typer.Option("--model", metavar="DIR", help="A trained model, not the bundled one."),
]
DeviceOption = Annotated[Literal["cpu", "cuda"], typer.Option(help="Where to run.")]
PrecisionOption = Annotated[
    Literal["int8", "float32"] | None,
    typer.Option(help="Of the backbones.  [default: int8 on a CPU]"),
]
VideosOption = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Where the videos of a dataset without paths are."),
]
ExcludeOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="GLOB", help="Files or folders to leave out, as '*.lrv'. May be repeated."
    ),
]
BriefOption = Annotated[bool, typer.Option("--brief", help="A short, plain sentence.")]
DetailOption = Annotated[
    bool, typer.Option("--detail", help="A paragraph, with setting, light and camera motion.")
]
PrefixOption = Annotated[
    str,
    typer.Option(metavar="TEXT", show_default=False, help="Put before each caption, as 'ohwx, '."),
]
SecondsOption = Annotated[
    float | None, typer.Option(metavar="SECONDS", help="Of the span to look at.")
]
FeaturesOption = Annotated[
    list[str] | None,
    typer.Option(metavar="STREAM=PATH", help="Precomputed features, in place of the videos."),
]
SplitOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="A split of the dataset, or a file of ids.")
]
ValOption = Annotated[Path | None, typer.Option(metavar="DATASET", help="Chooses the epoch.")]
ValSplitOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="The validation split, or a file of its ids.")
]
IdsOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Two columns that give each clip a second name.")
]
PresetOption = Annotated[str, typer.Option(metavar="NAME", help="The recipe to start from.")]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change one setting.")
]
