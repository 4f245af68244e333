"""A command's options as a run's config, and the store of its features."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from clipsay.errors import UsageError
from clipsay.features.precomputed import Precomputed, require_streams
from clipsay.features.recipe import Recipe
from clipsay.features.store import FeatureStore, Store
from clipsay.graphs import Engine
from clipsay.progress import notice
from clipsay.runtime.config import GroundedSettings, ModelConfig, VlmSettings
from clipsay.runtime.folder import BUNDLED, ModelFolder
from clipsay.training.config import RunConfig
from clipsay.training.presets import PRESETS, preset


def run_config(
    name: str | None,
    changes: Sequence[str],
    features: Collection[str] = (),
    start: ModelFolder | None = None,
    has_text: bool = False,
) -> RunConfig:
    """The preset `name`, or the model to fine-tune, on the streams that `features` names."""
    if has_text and name in (None, "default") and not start:
        notice("Using --preset grounded, which can learn from --text.")
        name = "grounded"
    if start:
        require_streams(start, features)
        base = _continuing(start.config, name)
    else:
        base = preset(name or "default")
    if features and isinstance(base.network, GroundedSettings | VlmSettings):
        notice("Using --preset thvc-quick: this model needs videos, not --features.")
        base = preset("thvc-quick")
    if features:
        base = base.model_copy(update={"recipe": Recipe(frames=base.recipe.frames, streams={})})
    config = base.with_changes(changes)
    if start and _backbones(config.recipe) != _backbones(start.config.recipe):
        raise UsageError("--from: a model keeps the backbones that it was trained on")
    if not (config.recipe.streams or features):
        raise UsageError("--set: leaves the model no stream")
    return config


def open_start(name: Path) -> ModelFolder:
    """The model that `--from` names. A folder that is really called "default" comes first."""
    return ModelFolder.open(BUNDLED if str(name) == "default" and not name.exists() else name)


def _backbones(recipe: Recipe) -> object:
    return recipe.streams, recipe.pictures


def _continuing(model: ModelConfig, name: str | None) -> RunConfig:
    """The model's own settings, with the optimiser of the preset that is most like it."""
    offered = [preset(name)] if name else PRESETS.values()
    alike = [each for each in offered if each.network.architecture == model.network.architecture]
    if not alike:
        raise UsageError(f"--preset {name}: the model is a {model.network.architecture} model")
    nearest = max(alike, key=lambda each: each.recipe == model.recipe)
    network = model.network
    if isinstance(network, VlmSettings):  # The rest say how its last run went, not what it is.
        network = VlmSettings(rank=network.rank)
    return RunConfig(
        recipe=model.recipe, network=network, search=model.search, training=nearest.training
    )


def open_store(
    recipe: Recipe, features: Mapping[str, Path], device: str, precision: str | None
) -> Store:
    if features:
        return Precomputed(features, recipe.frames)
    return FeatureStore(recipe, Engine.choose(device, precision))
