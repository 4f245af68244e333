"""A backbone's image side to a graph that takes frames as they are decoded."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from clipsay.backbones.export.checkpoints import family
from clipsay.backbones.export.collage import collages
from clipsay.backbones.export.convolutions import quantise_convolutions
from clipsay.backbones.export.detr import Detr
from clipsay.backbones.export.int8 import quantise
from clipsay.backbones.export.layers import Normalise
from clipsay.backbones.export.resnet import ResNet
from clipsay.backbones.export.saving import save_graph, set_weights_apart
from clipsay.backbones.export.siglip import Siglip
from clipsay.backbones.export.smolvlm import SmolVlm
from clipsay.backbones.export.vit import Vit
from clipsay.backbones.export.xclip import XClip
from clipsay.backbones.graphs import Precision
from clipsay.backbones.recipe import Backbone
from clipsay.errors import ModelError

FAMILIES: dict[str, Any] = {
    "detr": Detr,
    "resnet": ResNet,
    "siglip": Siglip,
    "smolvlm": SmolVlm,
    "vit": Vit,
    "xclip": XClip,
}
# Built of our own layers, which read bytes and have int8 forms.
_TUNED = Siglip, SmolVlm, Vit, XClip


class FromPixels(nn.Module):
    """From frames of bytes to a vector for each moment."""

    def __init__(self, encoder: nn.Module, folder: Path, frames: int) -> None:
        super().__init__()
        self.encoder, self.frames = encoder, frames
        self.prepare = nn.Identity() if isinstance(encoder, _TUNED) else Normalise(folder)

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        return tuple(map(self._by_moment, self.encoder(self.prepare(pixels))))

    def _by_moment(self, vectors: Tensor) -> Tensor:
        """An image backbone that is shown bursts gives each one's mean."""
        if len(vectors) == self.frames:
            return vectors
        return vectors.reshape(self.frames, -1, vectors.shape[-1]).mean(1)


@torch.no_grad()
def export(
    target: Path, folder: str, backbone: dict[str, Any], frames: int, precision: Precision
) -> None:
    source, settings = Path(folder), Backbone(**backbone)
    if (kind := family(source)) not in FAMILIES:
        raise ModelError(f"it is a {kind} model, not one of {', '.join(FAMILIES)}")
    encoder = FAMILIES[kind](source, settings, frames)
    pixels = torch.from_numpy(collages(frames * settings.burst, settings.size))
    module, path = FromPixels(encoder, source, frames), target / "vision.onnx"
    if precision == "int8" and isinstance(encoder, _TUNED):
        quantise(module, pixels)
        save_graph(module, {"pixels": pixels}, encoder.outputs, path)
        set_weights_apart(path)
    else:
        save_graph(module, {"pixels": pixels}, encoder.outputs, path, precision)
        if precision == "int8" and isinstance(encoder, Detr):
            quantise_convolutions(path, "/backbone/", {"pixels": pixels.numpy()})
