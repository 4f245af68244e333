"""`clipsay train`."""

from pathlib import Path
from typing import Annotated

import typer

from clipsay.cli.options import DeviceOption, PrecisionOption, PresetOption, SetOption, VideosOption


def train(
    dataset: Annotated[Path, typer.Argument(help="Clips with captions.")],
    output: Annotated[Path, typer.Option(metavar="DIR", help="The run's folder, and its model's.")],
    val: Annotated[Path | None, typer.Option(metavar="DATASET", help="Chooses the epoch.")] = None,
    preset: PresetOption = "default",
    epochs: Annotated[int | None, typer.Option(min=1, help="At most this many.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Of every random choice.")] = None,
    changes: SetOption = None,
    videos: VideosOption = None,
    device: DeviceOption = "cpu",
    precision: PrecisionOption = None,
) -> None:
    """Train a model. The same command again resumes it."""
    from clipsay.datasets import read_dataset
    from clipsay.graphs import Engine
    from clipsay.training import presets

    named = {"training.epochs": epochs, "training.seed": seed}
    changes = [*(changes or ()), *(f"{k}={v}" for k, v in named.items() if v is not None)]
    config = presets.preset(preset).with_changes(changes)
    clips = read_dataset(dataset, videos=videos)
    validation = None if val is None else read_dataset(val, videos=videos)

    from clipsay.training.train import train

    train(clips, validation, config, output, Engine.choose(device, precision))
