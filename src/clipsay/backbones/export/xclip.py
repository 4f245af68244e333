"""X-CLIP's video side: each frame's vector after the frames have exchanged what they show."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import XCLIPModel

from clipsay.backbones.export.checkpoints import pretrained
from clipsay.backbones.export.layers import Attention, Embedding, LastBlock, Mlp, Normalise, block
from clipsay.backbones.recipe import Backbone
from clipsay.errors import ModelError


class XClip(nn.Module):
    """Reads each moment's burst as one video or, without bursts, the whole clip as one.

    It was trained on eight frames. Its layers cannot tell a frame from that frame shown twice, so
    fewer are encoded once each and repeated only for the small transformer that orders them.
    """

    outputs = ("frames",)

    def __init__(self, folder: Path, backbone: Backbone, frames: int) -> None:
        super().__init__()
        model = pretrained(XCLIPModel, folder)
        self.moments = frames
        self.length = backbone.burst if backbone.burst > 1 else frames
        trained_on = model.config.vision_config.num_frames
        self.repeats, rest = divmod(trained_on, self.length)
        if rest:
            raise ModelError(f"it reads {trained_on} frames or a divisor of it, not {self.length}")
        tower = model.vision_model
        *layers, last = tower.encoder.layers
        self.encode = nn.Sequential(
            Embedding(tower.embeddings, Normalise(folder), backbone.size),
            tower.pre_layernorm,
            *(_Layer(layer, self.length) for layer in layers),
            _WithMessage(last, self.length),
            LastBlock(last),
            tower.post_layernorm,
            model.visual_projection,
        )
        self.places = model.mit.position_embedding
        self.order = nn.Sequential(*map(block, model.mit.encoder.layers))

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        vectors = self.encode(pixels)
        width = vectors.shape[-1]
        repeated = vectors.view(-1, self.length, 1, width).expand(-1, -1, self.repeats, -1)
        videos = repeated.flatten(1, 2)
        ordered = videos + self.order(videos + self.places)
        return (ordered.reshape(self.moments, -1, width).mean(1),)


class _WithMessage(nn.Module):
    """Appends a token to each frame, made from the class tokens of its video's `length` frames."""

    def __init__(self, layer: Any, length: int) -> None:
        super().__init__()
        self.shape = (-1, length, layer.embed_dim)
        self.send = nn.Sequential(layer.message_fc, Attention(layer.message_ln, layer.message_attn))

    def forward(self, tokens: Tensor) -> Tensor:
        messages = self.send(tokens[:, 0].reshape(self.shape))
        return torch.cat([tokens, messages.view(-1, 1, self.shape[-1])], 1)


class _Layer(nn.Module):
    def __init__(self, layer: Any, length: int) -> None:
        super().__init__()
        self.with_message = _WithMessage(layer, length)
        self.attend = Attention(layer.layer_norm1, layer.self_attn)
        self.mlp = Mlp(layer.layer_norm2, layer.mlp)

    def forward(self, tokens: Tensor) -> Any:
        return self.mlp(self.attend(self.with_message(tokens))[:, :-1])
