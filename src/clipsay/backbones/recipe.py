"""Exactly how a video becomes streams. A model stores its recipe, so it is never fed another."""

from operator import not_
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, PositiveInt, field_validator

from clipsay.backbones import hub
from clipsay.settings import Settings
from clipsay.video import Sampling
from clipsay.video.keyframes import KeyframeSampling


class Backbone(Settings):
    """A frozen network, and how it is shown a moment."""

    name: str  # `owner/model@commit` on Hugging Face, or an absolute path.
    size: PositiveInt = 224  # Frames are squashed to this many pixels a side.
    burst: PositiveInt = 1  # Frames for each moment; a video backbone takes several.

    @field_validator("name")
    @classmethod
    def _the_same_anywhere(cls, name: str) -> str:
        if name.startswith((".", "~")):
            return str(Path(name).expanduser().resolve())
        return hub.pinned(name) if name in hub.COMMITS else name

    def pinned(self) -> Self:
        return self.model_copy(update={"name": hub.pinned(self.name)})


class Stream(Settings):
    backbone: Backbone
    # "frames" describes each moment as a whole, "regions" only its salient parts.
    output: Literal["frames", "regions"] = "frames"


class Recipe(Settings):
    frames: PositiveInt  # Moments of a clip, evenly spread in time.
    streams: dict[str, Stream]  # Empty for a model of precomputed features.
    # Only the default model has these two. Left unset they are not stored, as in format 1.
    keyframes: bool = Field(default=False, exclude_if=not_)  # Moments are chosen, not centred.
    pictures: Backbone | None = Field(default=None, exclude_if=not_)  # A vision-language model.

    @property
    def backbones(self) -> list[Backbone]:
        """Each runs once a clip, however many streams it feeds."""
        return list(dict.fromkeys(stream.backbone for stream in self.streams.values()))

    def pinned(self) -> Self:
        """With a commit for each backbone that is not one of ours. It may ask the hub."""
        streams = {
            name: stream.model_copy(update={"backbone": stream.backbone.pinned()})
            for name, stream in self.streams.items()
        }
        pictures = self.pictures and self.pictures.pinned()
        return self.model_copy(update={"streams": streams, "pictures": pictures})

    def sampling(self, backbone: Backbone) -> Sampling:
        if self.keyframes:  # All backbones must get the same ones, so they share the largest size.
            sizes = (each.size for each in [*self.backbones, self.pictures] if each)
            return KeyframeSampling(self.frames, max(sizes))
        return Sampling(self.frames, backbone.size, backbone.burst)

    @property
    def samplings(self) -> list[Sampling]:
        return list(dict.fromkeys(map(self.sampling, self.backbones)))


SIGLIP = Backbone(name="google/siglip2-base-patch16-224", size=160)
XCLIP = Backbone(name="microsoft/xclip-base-patch32")
