"""THVC's settings and presets."""

from typing import Literal

from pydantic import NonNegativeFloat, PositiveInt

from clipsay.backbones.recipe import SIGLIP, XCLIP, Backbone, Recipe, Stream
from clipsay.models.config import DecodingConfig
from clipsay.models.recurrent.settings import RecurrentSettings
from clipsay.settings import Settings, Share
from clipsay.training.config import RunConfig, TrainingConfig


class Coherence(Settings):
    """The weights of THVC's Eq. 11."""

    appearance: NonNegativeFloat = 0.1
    motion: NonNegativeFloat = 0.01
    object: NonNegativeFloat = 0.1
    attention: NonNegativeFloat = 0.01


class ThvcSettings(RecurrentSettings):
    architecture: Literal["thvc"] = "thvc"
    width: PositiveInt = 512
    attention_width: PositiveInt = 128
    gate_width: PositiveInt = 64  # The encoder gate's bottleneck.
    dropout: Share = 0.5
    heads: bool = True
    stream_gate: bool = True
    source_target_gate: bool = True
    memory: Literal["running", "decoder"] = "running"  # What the gates consult (section 3.3).
    coherence: Coherence = Coherence()

    network_class = "clipsay.models.thvc.network:Thvc"

    @property
    def has_heads(self) -> bool:
        return self.heads


FAMILY = ThvcSettings

QUICK_STREAMS = Recipe(
    frames=4,
    streams={
        "appearance": Stream(backbone=SIGLIP),
        "motion": Stream(backbone=XCLIP),
        "object": Stream(backbone=SIGLIP, output="regions"),
    },
)

_THVC_QUICK = RunConfig(
    recipe=QUICK_STREAMS,
    network=ThvcSettings(width=256),
    search=DecodingConfig(beam=3, max_words=20),
    training=TrainingConfig(learning_rate=2e-3, averaging=0.99, min_count=3, patience=3),
)

_THVC = RunConfig(
    recipe=Recipe(
        frames=28,
        streams={
            "appearance": Stream(backbone=Backbone(name="google/vit-base-patch16-224")),
            "motion": Stream(backbone=Backbone(name=XCLIP.name, burst=4)),
            "object": Stream(
                backbone=Backbone(name="facebook/detr-resnet-50", size=320), output="regions"
            ),
        },
    ),
    network=ThvcSettings(),
)

PRESETS = {"thvc-quick": _THVC_QUICK, "thvc": _THVC}
