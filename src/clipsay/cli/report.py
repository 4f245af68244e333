"""`clipsay report`."""

from pathlib import Path
from typing import Annotated

import typer

from clipsay.cli import options


def report(
    paths: Annotated[list[Path], typer.Argument(help="Captions, or training runs.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE.html", help="Where to write it.")
    ] = Path("report.html"),
    references: Annotated[
        Path | None, typer.Option(metavar="DATASET", help="Scores the captions.")
    ] = None,
    val: Annotated[
        Path | None, typer.Option(metavar="DATASET", help="Clips for the runs' models to describe.")
    ] = None,
    split: options.SplitOption = None,
    val_split: options.ValSplitOption = None,
    ids: options.IdsOption = None,
    videos: options.VideosOption = None,
    features: options.FeaturesOption = None,
    metrics: Annotated[str | None, typer.Option(metavar="NAMES", help="As in evaluate.")] = None,
    corpus: Annotated[Path | None, typer.Option(metavar="FILE", help="As in evaluate.")] = None,
    vectors: Annotated[Path | None, typer.Option(metavar="FILE", help="As in evaluate.")] = None,
) -> None:
    """Show captions or training runs in one HTML file that opens offline."""
    from clipsay.features.precomputed import feature_files
    from clipsay.progress import notice
    from clipsay.report.writing import write_report

    write_report(
        paths,
        output,
        references=references,
        val=val,
        split=split,
        val_split=val_split,
        ids=ids,
        videos=videos,
        features=feature_files(features or ()),
        metrics=metrics,
        corpus=corpus,
        vectors=vectors,
    )
    notice(f"Wrote {output}.")
