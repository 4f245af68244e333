"""A vision transformer's class token."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn
from transformers import ViTModel

from clipsay.backbones.export.checkpoints import pretrained
from clipsay.backbones.export.layers import Embedding, LastBlock, Normalise, block
from clipsay.backbones.recipe import Backbone


class Vit(nn.Module):
    outputs = ("frames",)

    def __init__(self, folder: Path, backbone: Backbone, frames: int) -> None:
        super().__init__()
        model = pretrained(ViTModel, folder, add_pooling_layer=False)
        *layers, last = map(_named_as_in_clip, model.layers)
        self.encode = nn.Sequential(
            Embedding(model.embeddings, Normalise(folder), backbone.size),
            *map(block, layers),
            LastBlock(last),
            nn.Flatten(0, 1),
            model.layernorm,
        )

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        return (self.encode(pixels),)


def _named_as_in_clip(layer: Any) -> SimpleNamespace:
    attention = layer.attention
    attention.num_heads, attention.out_proj = attention.num_attention_heads, attention.o_proj
    for part in attention.q_proj, attention.k_proj, attention.v_proj:
        if part.bias is None:
            part.bias = nn.Parameter(torch.zeros(part.out_features))
    return SimpleNamespace(
        layer_norm1=layer.layernorm_before,
        self_attn=attention,
        layer_norm2=layer.layernorm_after,
        mlp=layer.mlp,
    )
