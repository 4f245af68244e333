"""A vision transformer's parts, cut where ONNX Runtime has one operator for each."""

import json
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

GREY = 128


class Normalise(nn.Module):
    """From frames of bytes to images, as the checkpoint's own preprocessor makes them."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        preprocessor = json.loads((folder / "preprocessor_config.json").read_bytes())
        self.mean = 255 * torch.tensor(preprocessor["image_mean"])[:, None, None]
        self.deviation = 255 * torch.tensor(preprocessor["image_std"])[:, None, None]

    def forward(self, pixels: Tensor) -> Tensor:
        return (pixels.permute(0, 3, 1, 2).float() - self.mean) / self.deviation


class Pixels(nn.Linear):
    """A product with patches of bytes, less `GREY`."""

    def forward(self, patches: Tensor) -> Tensor:
        return super().forward(patches.float() - GREY)


class Embedding(nn.Module):
    """From frames of bytes to tokens: those of a grey frame, plus what each patch adds to them."""

    def __init__(self, embeddings: Any, normalise: Normalise, size: int) -> None:
        super().__init__()
        [patches] = [part for part in embeddings.modules() if isinstance(part, nn.Conv2d)]
        kernel = patches.weight / normalise.deviation
        self.side, self.across = embeddings.patch_size, size // embeddings.patch_size
        self.project = Pixels(3 * self.side**2, len(kernel), bias=False)
        self.project.weight = nn.Parameter(kernel.permute(0, 2, 3, 1).flatten(1))
        grey = normalise(torch.full((1, size, size, 3), GREY))
        self.grey: Tensor = embeddings(grey, interpolate_pos_encoding=True).detach()
        self.class_tokens = self.grey.shape[1] - self.across**2

    def forward(self, pixels: Tensor) -> Tensor:
        side, across = self.side, self.across
        grid = pixels[:, : side * across, : side * across].reshape(-1, side, across, 3 * side)
        patches = grid.transpose(1, 2).reshape(-1, across**2, 3 * side**2)
        tokens: Tensor = self.project(patches)
        if self.class_tokens:
            tokens = torch.cat([torch.zeros_like(tokens[:, : self.class_tokens]), tokens], 1)
        return self.grey + tokens


class Attention(nn.Module):
    """Layer norm, self-attention with one product for queries, keys and values, and residual."""

    def __init__(self, norm: nn.LayerNorm, attention: Any) -> None:
        super().__init__()
        self.norm, self.heads, self.out = norm, attention.num_heads, attention.out_proj
        parts = attention.q_proj, attention.k_proj, attention.v_proj
        self.weight = nn.Parameter(torch.cat([part.weight for part in parts]))
        self.bias = nn.Parameter(torch.cat([part.bias for part in parts]))

    def forward(self, tokens: Tensor) -> Any:
        projected = functional.linear(self.norm(tokens), self.weight, self.bias)
        by_head = projected.reshape(*tokens.shape[:2], 3 * self.heads, -1).transpose(1, 2)
        queries, keys, values = by_head.chunk(3, 1)
        mixed = functional.scaled_dot_product_attention(queries, keys, values)
        return tokens + self.out(mixed.transpose(1, 2).flatten(2))


class Mlp(nn.Module):
    """Layer norm, two products and residual."""

    def __init__(self, norm: nn.LayerNorm, mlp: Any) -> None:
        super().__init__()
        self.norm, self.up, self.activation, self.down = norm, mlp.fc1, mlp.activation_fn, mlp.fc2

    def forward(self, tokens: Tensor) -> Any:
        return tokens + self.down(self.activation(self.up(self.norm(tokens))))


class Pooling(nn.Module):
    """Attention for one query a frame, which needs no token's key or value.

    The query goes backwards through the keys' weights, and the values' are applied to each head's
    mean token. The keys' bias adds the same to every score, so it has no effect.
    """

    def __init__(self, heads: int, keys: Tensor, values: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.heads, self.depth = heads, len(keys) // heads
        self.keys = nn.Parameter(keys.view(heads, self.depth, -1) / self.depth**0.5)
        self.values = nn.Parameter(values.view(heads, self.depth, -1).mT.contiguous())
        self.bias = nn.Parameter(bias.clone())

    def forward(self, queries: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """The result, (frames, 1, width), and the heads' mean weights, (frames, 1, tokens)."""
        probes = queries.reshape(-1, self.heads, self.depth).transpose(0, 1) @ self.keys
        weights = (probes.transpose(0, 1) @ tokens.transpose(1, 2)).softmax(-1)
        pooled = ((weights @ tokens).transpose(0, 1) @ self.values).transpose(0, 1)
        return pooled.flatten(1)[:, None] + self.bias, weights.mean(1, keepdim=True)


class LastBlock(nn.Module):
    """As `block`, for the class token alone, since nothing reads the others."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        attention = layer.self_attn
        keys, values = attention.k_proj, attention.v_proj
        self.norm, self.ask, self.out = layer.layer_norm1, attention.q_proj, attention.out_proj
        self.pool = Pooling(attention.num_heads, keys.weight, values.weight, values.bias)
        self.mlp = Mlp(layer.layer_norm2, layer.mlp)

    def forward(self, tokens: Tensor) -> Any:
        normed = self.norm(tokens)
        pooled, _ = self.pool(self.ask(normed[:, :1]), normed)
        return self.mlp(tokens[:, :1] + self.out(pooled))


def block(layer: Any) -> nn.Module:
    """One of CLIP's or SigLIP's encoder layers."""
    return nn.Sequential(
        Attention(layer.layer_norm1, layer.self_attn), Mlp(layer.layer_norm2, layer.mlp)
    )
