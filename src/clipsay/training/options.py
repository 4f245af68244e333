"""A command's options as a run's config, and the store of its features."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from clipsay.backbones.graphs import Engine
from clipsay.backbones.recipe import Recipe
from clipsay.errors import UsageError
from clipsay.features.precomputed import Precomputed
from clipsay.features.store import FeatureStore, Store
from clipsay.models.config import ModelConfig
from clipsay.models.folder import BUNDLED, ModelFolder
from clipsay.progress import notice
from clipsay.training.config import RunConfig
from clipsay.training.presets import FORMER_PRESETS, PRESETS, first_preset, preset
from clipsay.training.run import nearest_to_runs


def run_config(
    name: str | None,
    changes: Sequence[str],
    output: Path,
    features: Collection[str] = (),
    start: ModelFolder | None = None,
    has_text: bool = False,
) -> RunConfig:
    """The preset `name`, or the model to fine-tune, on the streams that `features` names."""
    if has_text and name in (None, "default") and not start:
        name = first_preset("--text", lambda network: network.learns_from_text)
        notice(f"Using --preset {name}, which can learn from --text.")
    if start:
        start.require_streams(features)
    elif features and not preset(name or "default").network.reads_precomputed:
        name = first_preset("--features", lambda network: network.reads_precomputed)
        notice(f"Using --preset {name}: this model needs videos, not --features.")

    def from_presets(presets: Mapping[str, RunConfig]) -> RunConfig:
        if start:
            base = _continuing(start.config, name, presets)
        else:
            base = preset(name or "default", presets)
        if features:
            recipe = Recipe(frames=base.recipe.frames, streams={})
            base = base.model_copy(update={"recipe": recipe})
        return base.with_changes(changes)

    current = from_presets(PRESETS)
    if (config := nearest_to_runs(output, [current, from_presets(FORMER_PRESETS)])) != current:
        notice(f"{output}: going on with the preset as it was in 0.1.0.")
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


def _continuing(
    model: ModelConfig, name: str | None, presets: Mapping[str, RunConfig]
) -> RunConfig:
    """The model's own settings, with the optimiser of the preset of its recipe, or the gentlest."""
    offered = [preset(name, presets)] if name else presets.values()
    alike = [each for each in offered if each.network.architecture == model.network.architecture]
    if not alike:
        raise UsageError(f"--preset {name}: the model is a {model.network.architecture} model")
    nearest = min(
        alike, key=lambda each: (each.recipe != model.recipe, each.training.learning_rate)
    )
    return RunConfig(
        recipe=model.recipe,
        network=model.network.for_finetuning(),
        search=model.search,
        training=nearest.training.model_copy(update={"min_epochs": 1}),  # It can write already.
    )


def open_store(
    recipe: Recipe, features: Mapping[str, Path], device: str, precision: str | None
) -> Store:
    if features:
        return Precomputed(features, recipe.frames)
    # A GPU's features are float32, but hours of `clipsay extract` on CPUs must not go to waste.
    or_cached = Engine() if device == "cuda" and not precision else None
    return FeatureStore(recipe, Engine.choose(device, precision), or_cached)
