"""The default model's settings and preset."""

from pathlib import Path
from typing import Literal, Self

from pydantic import PositiveInt

from clipsay.backbones.recipe import Recipe
from clipsay.checking.checker import RECIPE
from clipsay.models.config import DecodingConfig, Style
from clipsay.models.folder import BUNDLED
from clipsay.models.settings import NetworkSettings
from clipsay.progress import notice
from clipsay.training.config import RunConfig, TrainingConfig


class VlmSettings(NetworkSettings):
    architecture: Literal["vlm"] = "vlm"
    rank: PositiveInt = 8  # Of each adapter.
    style: Style = "default"  # The adapter that a run trains.
    # As for the bundled model: start without its adapters, and let no new word past the rules.
    scratch: bool = False

    captioner_class = "clipsay.models.vlm.captioner:VlmCaptioner"
    network_class = "clipsay.models.vlm.network:Adapters"
    training_setup = "clipsay.models.vlm.training:training_setup"
    can_be_finetuned = writes_detail = True
    min_clips_for_validation = (
        50  # An adapter learns from so few that each may hold a word of its own.
    )

    def check_recipe(self, recipe: Recipe) -> None:
        """The checker is calibrated on its own keyframes and matcher."""
        if not recipe.pictures or recipe.model_copy(update={"pictures": RECIPE.pictures}) != RECIPE:
            raise ValueError("of the default preset's backbones, only pictures.name can change")

    def default_start(self, recipe: Recipe) -> Path | None:
        """The bundled adapters, where they fit."""
        if self.scratch:
            return None
        if (recipe, self) == (RECIPE, VlmSettings(style=self.style)):
            return BUNDLED
        notice("Starting from the base model: the bundled adapters do not fit these settings.")
        return None

    def for_finetuning(self) -> Self:
        return type(self)(rank=self.rank)


FAMILY = VlmSettings

_DEFAULT = RunConfig(
    recipe=RECIPE,
    network=VlmSettings(),
    search=DecodingConfig(max_words=30),
    training=TrainingConfig(
        epochs=8, patience=3, learning_rate=5e-4, beta2=0.99, gradient_clip=1, clips_per_step=4
    ),
)

PRESETS = {"default": _DEFAULT}
