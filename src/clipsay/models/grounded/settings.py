"""The grounded model's settings and preset."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from clipsay.backbones.recipe import SIGLIP, XCLIP, Recipe, Stream
from clipsay.models.config import DecodingConfig
from clipsay.models.settings import NetworkSettings
from clipsay.settings import Share
from clipsay.training.config import RunConfig, TrainingConfig

GROUNDER = "grounder.safetensors"


class GroundedSettings(NetworkSettings):
    architecture: Literal["grounded"] = "grounded"
    width: PositiveInt = 384
    word_width: PositiveInt = 192
    dropout: Share = 0.2
    shortlist: Annotated[int, Field(ge=16)] = 384  # The words that a clip's caption may use.

    captioner_class = "clipsay.models.grounded.captioner:GroundedCaptioner"
    network_class = "clipsay.models.grounded.network:GroundedDecoder"
    training_setup = "clipsay.models.grounded.training.setup:training_setup"
    files = (GROUNDER,)
    can_be_finetuned = learns_from_text = is_self_critical = True


FAMILY = GroundedSettings

_GROUNDED = RunConfig(
    recipe=Recipe(
        frames=4,
        streams={"appearance": Stream(backbone=SIGLIP), "motion": Stream(backbone=XCLIP)},
    ),
    network=GroundedSettings(),
    search=DecodingConfig(beam=24, max_words=18),
    training=TrainingConfig(
        patience=3,
        practice=4,
        learning_rate=2e-3,
        weight_decay=0.05,
        averaging=0.995,
        captions_per_clip=8,
    ),
)

PRESETS = {"grounded": _GROUNDED}
