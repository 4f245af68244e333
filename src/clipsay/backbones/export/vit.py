"""A vision transformer's class token."""

from pathlib import Path

from torch import Tensor, nn
from transformers import ViTModel

from clipsay.backbones.export.checkpoints import pretrained
from clipsay.backbones.recipe import Backbone


class Vit(nn.Module):
    outputs = ("frames",)

    def __init__(self, folder: Path, backbone: Backbone, frames: int) -> None:
        super().__init__()
        self.model = pretrained(ViTModel, folder, add_pooling_layer=False)
        self.resized = backbone.size != self.model.config.image_size

    def forward(self, images: Tensor) -> tuple[Tensor]:
        return (self.model(images, interpolate_pos_encoding=self.resized).last_hidden_state[:, 0],)
