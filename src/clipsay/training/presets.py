"""The named recipes."""

from clipsay.errors import UsageError
from clipsay.features.recipe import Backbone, Recipe, Stream
from clipsay.runtime.config import (
    BoundarySettings,
    GroundedSettings,
    Search,
    ThvcSettings,
    VlmSettings,
)
from clipsay.training.config import RunConfig, Schedule

_SIGLIP = Backbone(name="google/siglip2-base-patch16-224", size=160)
_XCLIP = Backbone(name="microsoft/xclip-base-patch32")

QUICK_STREAMS = Recipe(
    frames=4,
    streams={
        "appearance": Stream(backbone=_SIGLIP),
        "motion": Stream(backbone=_XCLIP),
        "object": Stream(backbone=_SIGLIP, output="regions"),
    },
)

_DEFAULT = RunConfig(
    recipe=Recipe(
        frames=4,
        streams={"appearance": Stream(backbone=_SIGLIP)},
        keyframes=True,
        pictures=Backbone(name="HuggingFaceTB/SmolVLM2-500M-Video-Instruct", size=512),
    ),
    network=VlmSettings(),
    search=Search(max_words=30),
    training=Schedule(
        epochs=8, patience=3, learning_rate=5e-4, beta2=0.99, gradient_clip=1, clips_per_step=4
    ),
)

_GROUNDED = RunConfig(
    recipe=Recipe(
        frames=4,
        streams={"appearance": Stream(backbone=_SIGLIP), "motion": Stream(backbone=_XCLIP)},
    ),
    network=GroundedSettings(),
    search=Search(beam=24, max_words=18),
    training=Schedule(
        patience=3,
        practice=4,
        learning_rate=2e-3,
        weight_decay=0.05,
        averaging=0.995,
        captions_per_clip=8,
    ),
)

_THVC_QUICK = RunConfig(
    recipe=QUICK_STREAMS,
    network=ThvcSettings(width=256),
    search=Search(beam=3, max_words=20),
    training=Schedule(learning_rate=2e-3, averaging=0.99, min_count=3, patience=3),
)

_THVC = RunConfig(
    recipe=Recipe(
        frames=28,
        streams={
            "appearance": Stream(backbone=Backbone(name="google/vit-base-patch16-224")),
            "motion": Stream(backbone=Backbone(name=_XCLIP.name, burst=4)),
            "object": Stream(
                backbone=Backbone(name="facebook/detr-resnet-50", size=320), output="regions"
            ),
        },
    ),
    network=ThvcSettings(),
)

_BOUNDARY = RunConfig(
    recipe=Recipe(
        frames=20, streams={"appearance": Stream(backbone=Backbone(name="microsoft/resnet-50"))}
    ),
    network=BoundarySettings(),
    search=Search(beam=6, max_words=15),
    training=Schedule(beta2=0.99, strategy="scheduled_sampling"),
)

PRESETS = {
    "default": _DEFAULT,
    "grounded": _GROUNDED,
    "thvc": _THVC,
    "thvc-quick": _THVC_QUICK,
    "boundary": _BOUNDARY,
}


def preset(name: str) -> RunConfig:
    if name not in PRESETS:
        raise UsageError(f"--preset {name}: expected one of {', '.join(PRESETS)}")
    return PRESETS[name]
