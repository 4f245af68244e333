"""A backbone's image side to a graph that takes frames as they are decoded."""

import json
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from clipsay.errors import ModelError
from clipsay.export.checkpoints import family
from clipsay.export.detr import Detr
from clipsay.export.resnet import ResNet
from clipsay.export.saving import save_graph
from clipsay.export.siglip import Siglip
from clipsay.export.vit import Vit
from clipsay.export.xclip import XClip
from clipsay.features.recipe import Backbone
from clipsay.graphs import Precision

FAMILIES: dict[str, Any] = {
    "detr": Detr,
    "resnet": ResNet,
    "siglip": Siglip,
    "vit": Vit,
    "xclip": XClip,
}


class FromPixels(nn.Module):
    """Normalises bytes as the checkpoint's own preprocessor does."""

    def __init__(self, encoder: nn.Module, folder: Path, frames: int) -> None:
        super().__init__()
        preprocessor = json.loads((folder / "preprocessor_config.json").read_bytes())
        self.encoder, self.frames = encoder, frames
        self.mean = 255 * torch.tensor(preprocessor["image_mean"])[:, None, None]
        self.deviation = 255 * torch.tensor(preprocessor["image_std"])[:, None, None]

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        outputs = self.encoder((pixels.permute(0, 3, 1, 2).float() - self.mean) / self.deviation)
        return tuple(map(self._by_moment, outputs))

    def _by_moment(self, vectors: Tensor) -> Tensor:
        """An image backbone that is shown bursts gives each one's mean."""
        if len(vectors) == self.frames:
            return vectors
        return vectors.reshape(self.frames, -1, vectors.shape[-1]).mean(1)


def export(
    target: Path, folder: str, backbone: dict[str, Any], frames: int, precision: Precision
) -> None:
    source, settings = Path(folder), Backbone(**backbone)
    if (kind := family(source)) not in FAMILIES:
        raise ModelError(f"it is a {kind} model, not one of {', '.join(FAMILIES)}")
    encoder = FAMILIES[kind](source, settings, frames)
    pixels = torch.zeros(
        frames * settings.burst, settings.size, settings.size, 3, dtype=torch.uint8
    )
    module = FromPixels(encoder, source, frames)
    save_graph(module, {"pixels": pixels}, encoder.outputs, target / "vision.onnx", precision)
