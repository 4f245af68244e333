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
PresetOption = Annotated[str, typer.Option(metavar="NAME", help="The recipe to start from.")]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change one setting.")
]
