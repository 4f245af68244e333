"""Exactly how a video becomes streams. A model stores its recipe, so it is never fed another."""

from pathlib import Path
from typing import Literal

from pydantic import PositiveInt, field_validator

from clipsay.settings import Settings
from clipsay.video import Sampling


class Backbone(Settings):
    """A frozen network, and how it is shown a moment."""

    name: str  # On Hugging Face, or an absolute path.
    size: PositiveInt = 224  # Frames are squashed to this many pixels a side.
    burst: PositiveInt = 1  # Frames for each moment; a video backbone takes several.

    @field_validator("name")
    @classmethod
    def _found_from_any_folder(cls, name: str) -> str:
        return str(Path(name).expanduser().resolve()) if name.startswith((".", "~")) else name


class Stream(Settings):
    backbone: Backbone
    # "frames" describes each moment as a whole, "regions" only its salient parts.
    output: Literal["frames", "regions"] = "frames"


class Recipe(Settings):
    frames: PositiveInt  # Moments of a clip, evenly spread in time.
    streams: dict[str, Stream]  # Empty for a model of precomputed features.

    @property
    def backbones(self) -> list[Backbone]:
        """Each runs once a clip, however many streams it feeds."""
        return list(dict.fromkeys(stream.backbone for stream in self.streams.values()))

    def sampling(self, backbone: Backbone) -> Sampling:
        return Sampling(self.frames, backbone.size, backbone.burst)

    @property
    def samplings(self) -> list[Sampling]:
        return list(dict.fromkeys(map(self.sampling, self.backbones)))
