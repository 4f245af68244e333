"""The named recipes."""

from clipsay.errors import UsageError
from clipsay.features.recipe import Backbone, Recipe, Stream
from clipsay.runtime.config import Search, ThvcSettings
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

_THVC_QUICK = RunConfig(
    recipe=QUICK_STREAMS,
    network=ThvcSettings(width=256),
    search=Search(beam=3, max_words=20),
    training=Schedule(learning_rate=2e-3, averaging=0.99, min_count=3, patience=3),
)

PRESETS = {
    "default": _THVC_QUICK,
    "thvc-quick": _THVC_QUICK,
}


def preset(name: str) -> RunConfig:
    if name not in PRESETS:
        raise UsageError(f"--preset {name}: expected one of {', '.join(PRESETS)}")
    return PRESETS[name]
