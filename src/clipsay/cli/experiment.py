"""`clipsay experiment`."""

from pathlib import Path
from typing import Annotated

import typer

from clipsay.cli import options
from clipsay.experiments import catalogue


def experiment(
    name: Annotated[str, typer.Argument(help=f"One of {', '.join(catalogue.EXPERIMENTS)}.")],
    dataset: Annotated[Path, typer.Argument(help="Clips with captions.")],
    val: options.ValOption = None,
    test: Annotated[
        list[Path] | None, typer.Option(metavar="DATASET", help="Each gets its own table.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="For the runs and the table.  [default: runs/NAME]"),
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, help="Runs of each variant.")] = 3,
    preset: Annotated[
        str | None, typer.Option(metavar="NAME", help="Another than the paper's, as thvc-quick.")
    ] = None,
    changes: options.SetOption = None,
    split: options.SplitOption = None,
    val_split: options.ValSplitOption = None,
    ids: options.IdsOption = None,
    videos: options.VideosOption = None,
    features: options.FeaturesOption = None,
    device: options.DeviceOption = "cpu",
    precision: options.PrecisionOption = None,
) -> None:
    """Rerun one of the papers' experiments and print its table. The same command resumes it."""
    from clipsay.features.precomputed import feature_files
    from clipsay.storage import atomic
    from clipsay.training.options import open_store, run_config
    from clipsay.training.splits import read_splits, read_test

    chosen, files = catalogue.experiment(name), feature_files(features or ())
    output = output or Path("runs", name)
    config = run_config(preset or chosen.preset, changes or (), output, files)
    parts = read_splits(dataset, val, split=split, val_split=val_split, ids=ids, videos=videos)
    tests = {str(path): read_test(path, ids, videos) for path in test or ()}
    store = open_store(config.recipe, files, device, precision)

    from clipsay.experiments.running import Setup, run_experiment

    tables = run_experiment(chosen, parts, tests, Setup(config, store, output, seeds, device))
    with atomic(output / f"{name}.md") as draft:
        draft.write_text(tables, encoding="utf-8")
    print(tables, end="")
