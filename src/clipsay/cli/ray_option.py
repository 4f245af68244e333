"""`--ray [ADDRESS]`. Typer has no options whose value may be left out."""

import os
import re
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

RayOption = Annotated[
    str | None,
    typer.Option(
        metavar="[ADDRESS]",
        help="Run on the Ray cluster at HOST:PORT, or on a private one on this machine.",
    ),
]

_ADDRESS = re.compile(r"auto|local|[^/]+:\d+|\w+://.*")


class RayCommand(TyperCommand):
    """Fills in the address of a bare `--ray`, so that a path may follow it."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        bare = f"--ray={os.environ.get('RAY_ADDRESS') or 'local'}"
        filled = [
            bare if word == "--ray" and not _ADDRESS.fullmatch(following) else word
            for word, following in zip(args, [*args[1:], ""], strict=False)
        ]
        return super().parse_args(ctx, filled)
