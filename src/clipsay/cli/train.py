"""`clipsay train`."""

from pathlib import Path
from typing import Annotated

import typer

from clipsay.cli import options


def train(
    dataset: Annotated[Path, typer.Argument(help="Clips with captions.")],
    output: Annotated[Path, typer.Option(metavar="DIR", help="The run's folder, and its model's.")],
    val: options.ValOption = None,
    text: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="More captions, without video.")
    ] = None,
    preset: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Such as grounded, thvc, thvc-quick or boundary."),
    ] = None,
    start: Annotated[
        Path | None,
        typer.Option("--from", metavar="MODEL", help='A model to fine-tune, or "default".'),
    ] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="At most this many.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Of every random choice.")] = None,
    changes: options.SetOption = None,
    split: options.SplitOption = None,
    val_split: options.ValSplitOption = None,
    ids: options.IdsOption = None,
    videos: options.VideosOption = None,
    features: options.FeaturesOption = None,
    track: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Log to tensorboard, wandb, mlflow...")
    ] = None,
    device: options.DeviceOption = "cpu",
    precision: options.PrecisionOption = None,
) -> None:
    """Train a model. The same command again resumes it."""
    from clipsay.features.precomputed import feature_files
    from clipsay.training.options import open_start, open_store, run_config
    from clipsay.training.splits import read_splits, read_text

    named = {"training.epochs": epochs, "training.seed": seed}
    changes = [*(changes or ()), *(f"{k}={v}" for k, v in named.items() if v is not None)]
    files, parent = feature_files(features or ()), open_start(start) if start else None
    config = run_config(preset, changes, output, files, parent, has_text=bool(text))
    parts = read_splits(dataset, val, split=split, val_split=val_split, ids=ids, videos=videos)
    store = open_store(config.recipe, files, device, precision)

    from clipsay.training.train import train

    train(
        parts.training,
        parts.validation,
        config,
        output,
        store,
        device=device,
        start=parent,
        trackers=track or (),
        text=[clip for path in text or () for clip in read_text(path)],
        withheld=parts.test,
    )
