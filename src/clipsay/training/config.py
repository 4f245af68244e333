"""Everything that decides what a run learns. Any key of it can be given to `--set`."""

import json
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import Any, Literal

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from clipsay.backbones.recipe import Recipe
from clipsay.errors import UsageError
from clipsay.models.config import DecodingConfig
from clipsay.models.settings import AnyNetwork
from clipsay.settings import Settings, Share


class ScheduledSamplingConfig(Settings):
    """How often scheduled sampling feeds the decoder its own word."""

    rise: Share = 0.025
    every: PositiveInt = 2  # Epochs between rises.
    most: Share = 0.1

    def share(self, epoch: int) -> float:
        return min(self.most, self.rise * ((epoch - 1) // self.every))


class TrainingConfig(Settings):
    epochs: PositiveInt = 30  # An epoch shows each caption once.
    min_epochs: PositiveInt = 1  # No earlier one is kept for its score, which may be luck.
    patience: PositiveInt = 5  # Epochs without a better validation CIDEr before the run stops.
    learning_rate: PositiveFloat = 1e-3
    practice: NonNegativeInt = 0  # Self-critical epochs: the last ones, and a third at most.
    practice_rate: PositiveFloat = 3e-4  # Their learning rate.
    beta2: Share = 0.999  # Adam's.
    weight_decay: NonNegativeFloat = 0
    gradient_clip: PositiveFloat = 5
    averaging: Share = 0  # The decay of a moving average of the weights, which is what is kept.
    clips_per_step: PositiveInt = 20
    captions_per_clip: PositiveInt = 5
    min_count: PositiveInt = 5  # Rarer words are left out of the vocabulary.
    strategy: Literal["teacher_forcing", "scheduled_sampling", "professor_forcing"] = (
        "teacher_forcing"
    )
    sampling: ScheduledSamplingConfig = ScheduledSamplingConfig()
    mixed_precision: Literal["auto", "no", "bf16", "fp16"] = "auto"
    seed: NonNegativeInt = 0


class RunConfig(Settings):
    recipe: Recipe
    network: AnyNetwork
    search: DecodingConfig = DecodingConfig()
    training: TrainingConfig = TrainingConfig()

    def pinned(self) -> "RunConfig":
        return self.model_copy(update={"recipe": self.recipe.pinned()})

    def with_changes(self, changes: Iterable[str]) -> "RunConfig":
        """Each is `KEY=VALUE`. A key's last parts will do where they name only one setting."""
        tree = self.model_dump(mode="json")
        for change in changes:
            key, equals, text = change.partition("=")
            if not equals:
                raise UsageError(f"--set {change}: expected KEY=VALUE")
            *parents, leaf = _full_key(key.strip(), list(_keys(tree))).split(".")
            branch = tree
            for parent in parents:
                branch = branch[parent]
            branch[leaf] = _value(text.strip())
            if branch[leaf] is None and parents == ["recipe", "streams"]:
                del branch[leaf]
        try:
            changed = RunConfig.model_validate(tree)
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, first["loc"]))
            raise UsageError(f"--set {key}: {first['msg']}") from None
        schedule, network = changed.training, changed.network
        try:
            network.check_recipe(changed.recipe)
        except ValueError as error:
            raise UsageError(f"--set: {error}") from None
        if schedule.strategy != "teacher_forcing" and not network.is_recurrent:
            raise UsageError(f"--set strategy={schedule.strategy}: is for the two papers' models")
        if changed.search.consensus and not network.is_recurrent:
            raise UsageError("--set consensus: is for the two papers' models")
        if schedule.practice and not network.is_self_critical:
            raise UsageError(
                f"--set practice: a {network.architecture} model has no self-critical epochs"
            )
        return changed


def _keys(tree: dict[str, Any]) -> Iterator[str]:
    for name, value in tree.items():
        yield name
        if isinstance(value, dict):
            yield from (f"{name}.{key}" for key in _keys(value))


def _full_key(key: str, keys: list[str]) -> str:
    matches = [key] if key in keys else [full for full in keys if full.endswith(f".{key}")]
    if len(matches) > 1:
        raise UsageError(f"--set {key}: could be {' or '.join(matches)}")
    if not matches:
        tails = {".".join(full.split(".")[-1 - key.count(".") :]): full for full in keys}
        [nearest] = get_close_matches(key, tails, n=1, cutoff=0)
        raise UsageError(f"--set {key}: no such key; did you mean {tails[nearest]}?")
    return matches[0]


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
