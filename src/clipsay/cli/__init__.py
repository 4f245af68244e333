"""The `clipsay` command. Each subcommand imports its machinery only when it runs."""

import os
import sys
from io import TextIOWrapper
from typing import Annotated

import typer

import clipsay
from clipsay.cli.caption import caption
from clipsay.cli.check import check
from clipsay.cli.evaluate import evaluate
from clipsay.cli.experiment import experiment
from clipsay.cli.extract import extract
from clipsay.cli.ray_option import RayCommand
from clipsay.cli.report import report
from clipsay.cli.search import search
from clipsay.cli.serve import serve
from clipsay.cli.split import split
from clipsay.cli.tag import tag
from clipsay.cli.train import train
from clipsay.errors import ClipsayError, UsageError
from clipsay.progress import notice

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command(cls=RayCommand)(caption)
app.command()(check)
app.command()(tag)
app.command()(split)
app.command()(search)
app.command()(evaluate)
app.command()(train)
app.command(cls=RayCommand)(extract)
app.command()(experiment)
app.command()(report)
app.command()(serve)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"clipsay {clipsay.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Say what happens in a video, and show which words the video supports."""


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="clipsay")
    except ClipsayError as error:
        for line in str(error).splitlines():
            notice(f"clipsay: {line}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        notice(f"clipsay: {error.filename or 'cannot write'}: {error.strerror or error}")
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Or flushing it at exit fails once more.
        sys.exit(1)
