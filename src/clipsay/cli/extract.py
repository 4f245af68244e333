"""`clipsay extract`."""

from pathlib import Path
from typing import Annotated

import typer

from clipsay.cli.options import (
    DeviceOption,
    IdsOption,
    PrecisionOption,
    PresetOption,
    SetOption,
    SplitOption,
    ValSplitOption,
    VideosOption,
)
from clipsay.cli.ray_option import RayOption
from clipsay.errors import ClipsayError
from clipsay.progress import notice


def extract(
    dataset: Annotated[Path, typer.Argument(help="The clips.")],
    preset: PresetOption = "default",
    changes: SetOption = None,
    split: SplitOption = None,
    val_split: ValSplitOption = None,
    ids: IdsOption = None,
    videos: VideosOption = None,
    device: DeviceOption = "cpu",
    precision: PrecisionOption = None,
    ray: RayOption = None,
) -> None:
    """Compute a dataset's features into the cache, ahead of training."""
    from clipsay.backbones.graphs import Engine
    from clipsay.caching import has_failed
    from clipsay.cluster.extraction import extract_on
    from clipsay.datasets import read_dataset
    from clipsay.features.store import FeatureStore
    from clipsay.training import presets

    recipe = presets.preset(preset).with_changes(changes or ()).recipe
    splits = [split, val_split] if split and val_split else [split]
    clips = [
        c for name in splits for c in read_dataset(dataset, split=name, ids=ids, videos=videos)
    ]
    engine = Engine.choose(device, precision)
    if ray is None:
        errors = FeatureStore(recipe, engine).extract(clips)
    else:
        errors = extract_on(ray, recipe, engine, clips)
    for error in errors:
        notice(f"clipsay: {error}")
    if has_failed():
        raise ClipsayError("the cache could not keep all of the features")
    notice(f"{len(clips) - len(errors)} of {len(clips)} clips are in the cache.")
    raise typer.Exit(bool(errors))
