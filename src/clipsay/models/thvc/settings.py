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

_SIGLIP = Backbone(name=SIGLIP.name)
_SIGLIP_LARGE = Backbone(name="google/siglip2-large-patch16-256", size=256)
_BURSTS = Stream(backbone=Backbone(name=XCLIP.name, burst=4))
_DETECTIONS = Stream(backbone=Backbone(name="facebook/detr-resnet-50", size=320), output="regions")


def _quick_streams(siglip: Backbone) -> dict[str, Stream]:
    """One pass of SigLIP feeds two of them."""
    return {
        "appearance": Stream(backbone=siglip),
        "motion": Stream(backbone=XCLIP),
        "object": Stream(backbone=siglip, output="regions"),
    }


def _full_streams(appearance: Backbone) -> dict[str, Stream]:
    return {"appearance": Stream(backbone=appearance), "motion": _BURSTS, "object": _DETECTIONS}


def _training(learning_rate: float) -> TrainingConfig:
    return TrainingConfig(
        min_epochs=6,
        patience=3,
        learning_rate=learning_rate,
        weight_decay=0.2,
        averaging=0.995,
        min_count=3,
    )


PRESETS = {
    "thvc-quick": RunConfig(
        recipe=Recipe(frames=8, streams=_quick_streams(_SIGLIP)),
        network=ThvcSettings(width=256, dropout=0.4),
        search=DecodingConfig(beam=12, max_words=20, consensus=True),
        training=_training(1e-3),
    ),
    "thvc": RunConfig(
        recipe=Recipe(frames=8, streams=_full_streams(_SIGLIP_LARGE)),
        network=ThvcSettings(dropout=0.3),
        search=DecodingConfig(beam=12, consensus=True),
        training=_training(5e-4),
    ),
}

FORMER_PRESETS = {
    "thvc-quick": RunConfig(
        recipe=Recipe(frames=4, streams=_quick_streams(SIGLIP)),
        network=ThvcSettings(width=256),
        search=DecodingConfig(beam=3, max_words=20),
        training=TrainingConfig(learning_rate=2e-3, averaging=0.99, min_count=3, patience=3),
    ),
    "thvc": RunConfig(
        recipe=Recipe(
            frames=28, streams=_full_streams(Backbone(name="google/vit-base-patch16-224"))
        ),
        network=ThvcSettings(),
    ),
}
