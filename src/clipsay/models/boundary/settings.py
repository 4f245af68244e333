"""The boundary-aware model's settings and preset."""

from typing import Literal

from pydantic import NonNegativeFloat, PositiveInt

from clipsay.backbones.recipe import SIGLIP, Backbone, Recipe, Stream
from clipsay.models.config import DecodingConfig
from clipsay.models.recurrent.settings import RecurrentSettings
from clipsay.settings import Share
from clipsay.training.config import RunConfig, TrainingConfig


class BoundarySettings(RecurrentSettings):
    architecture: Literal["boundary"] = "boundary"
    width: PositiveInt = 512
    attention_width: PositiveInt = 128
    dropout: Share = 0.5
    boundary_encoder: bool = True  # BD
    attention: bool = True  # SA
    shared_attention: bool = True  # Off, the predictor has its own (SA*).
    prediction: Share = 0.5  # VP: the share of steps that predict video.
    prediction_weight: NonNegativeFloat = 1
    hierarchy: bool = True  # HLM
    gate_balance: NonNegativeFloat = 5  # The weight of the loss that keeps binary gates in use.

    captioner_class = "clipsay.models.boundary.captioner:BoundaryCaptioner"
    network_class = "clipsay.models.boundary.network:BoundaryAware"

    @property
    def learns_from_uncaptioned(self) -> bool:
        return bool(self.prediction)


FAMILY = BoundarySettings


def _recipe(frames: int, backbone: str) -> Recipe:
    return Recipe(frames=frames, streams={"appearance": Stream(backbone=Backbone(name=backbone))})


PRESETS = {
    "boundary": RunConfig(
        recipe=_recipe(8, SIGLIP.name),
        network=BoundarySettings(),
        search=DecodingConfig(beam=12, max_words=15, consensus=True),
        training=TrainingConfig(
            min_epochs=6,
            patience=3,
            learning_rate=7e-4,
            beta2=0.99,
            weight_decay=0.2,
            averaging=0.997,
            min_count=3,
            strategy="scheduled_sampling",
        ),
    )
}

FORMER_PRESETS = {
    "boundary": RunConfig(
        recipe=_recipe(20, "microsoft/resnet-50"),
        network=BoundarySettings(),
        search=DecodingConfig(beam=6, max_words=15),
        training=TrainingConfig(beta2=0.99, strategy="scheduled_sampling"),
    )
}
