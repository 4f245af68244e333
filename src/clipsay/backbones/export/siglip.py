"""SigLIP's image side."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import SiglipVisionModel

from clipsay.backbones.export.checkpoints import pretrained
from clipsay.backbones.export.layers import Embedding, Mlp, Normalise, Pooling, block
from clipsay.backbones.recipe import Backbone

_SALIENT_SHARE = 0.25


class Siglip(nn.Module):
    """A frame's regions are the mean of the patches that its pooling head attends to most."""

    outputs = ("frames", "regions")

    def __init__(self, folder: Path, backbone: Backbone, frames: int) -> None:
        super().__init__()
        model = pretrained(SiglipVisionModel, folder)
        tower = getattr(model, "vision_model", model)
        self.encode = nn.Sequential(
            Embedding(tower.embeddings, Normalise(folder), backbone.size),
            *map(block, tower.encoder.layers),
            nn.Flatten(0, 1),  # Or ONNX Runtime fuses the last sum into a norm ten times slower.
            tower.post_layernorm,
            nn.Unflatten(0, (frames * backbone.burst, -1)),
        )
        head, attention = tower.head, tower.head.attention
        weights, biases = attention.in_proj_weight.chunk(3), attention.in_proj_bias.chunk(3)
        self.query = nn.Parameter(functional.linear(head.probe, weights[0], biases[0]))
        self.pool = Pooling(attention.num_heads, weights[1], weights[2], biases[2])
        self.finish = nn.Sequential(attention.out_proj, Mlp(head.layernorm, head.mlp))
        self.salient = max(1, int(_SALIENT_SHARE * (backbone.size // model.config.patch_size) ** 2))

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        patches = self.encode(pixels)
        pooled, salience = self.pool(self.query, patches)
        chosen = torch.zeros_like(salience).scatter(-1, salience.topk(self.salient).indices, 1.0)
        return self.finish(pooled)[:, 0], (chosen @ patches)[:, 0] / self.salient
