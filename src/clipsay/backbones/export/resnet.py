"""A ResNet's last convolutional layer, averaged over the image."""

from pathlib import Path

from torch import Tensor, nn
from transformers import ResNetModel

from clipsay.backbones.export.checkpoints import pretrained
from clipsay.backbones.recipe import Backbone


class ResNet(nn.Module):
    outputs = ("frames",)

    def __init__(self, folder: Path, backbone: Backbone, frames: int) -> None:
        super().__init__()
        self.model = pretrained(ResNetModel, folder)

    def forward(self, images: Tensor) -> tuple[Tensor]:
        return (self.model(images).pooler_output.flatten(1),)
