"""SigLIP's image side."""

from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import SiglipVisionModel

from clipsay.export.checkpoints import pretrained
from clipsay.features.recipe import Backbone

_SALIENT_SHARE = 0.25


class Siglip(nn.Module):
    """A frame's regions are the mean of the patches that its pooling head attends to most."""

    outputs = ("frames", "regions")

    def __init__(self, folder: Path, backbone: Backbone, frames: int) -> None:
        super().__init__()
        model = pretrained(SiglipVisionModel, folder)
        self.tower = getattr(model, "vision_model", model)
        self.resized = backbone.size != model.config.image_size
        self.salient = max(1, int(_SALIENT_SHARE * (backbone.size // model.config.patch_size) ** 2))

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        tower, head = self.tower, self.tower.head
        patches = tower.embeddings(images, interpolate_pos_encoding=self.resized)
        patches = tower.post_layernorm(tower.encoder(patches).last_hidden_state)
        pooled, salience = head.attention(head.probe.expand(len(images), -1, -1), patches, patches)
        pooled = pooled + head.mlp(head.layernorm(pooled))
        chosen = torch.zeros_like(salience).scatter(-1, salience.topk(self.salient).indices, 1.0)
        return pooled[:, 0], (chosen @ patches)[:, 0] / self.salient
