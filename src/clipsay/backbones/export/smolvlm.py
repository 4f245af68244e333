"""SmolVLM's image tower, and the connector that turns its patches into picture tokens."""

from pathlib import Path

from torch import Tensor, nn
from transformers import SmolVLMForConditionalGeneration

from clipsay.backbones.export.checkpoints import pretrained
from clipsay.backbones.export.layers import Embedding, Normalise, block
from clipsay.backbones.recipe import Backbone
from clipsay.errors import ModelError


class _Positions(nn.Module):
    """The tower's embeddings for a whole square, where each patch takes its own position."""

    def __init__(self, patch_embedding: nn.Conv2d, positions: Tensor) -> None:
        super().__init__()
        self.patch_embedding, self.positions = patch_embedding, positions
        self.patch_size = patch_embedding.kernel_size[0]

    def forward(self, images: Tensor, interpolate_pos_encoding: bool) -> Tensor:
        patches: Tensor = self.patch_embedding(images)
        return patches.flatten(2).mT + self.positions


class SmolVlm(nn.Module):
    """A frame's output is its picture tokens, end to end."""

    outputs = ("frames",)

    def __init__(self, folder: Path, backbone: Backbone, frames: int) -> None:
        super().__init__()
        model = pretrained(SmolVLMForConditionalGeneration, folder).model
        tower, size = model.vision_model, model.config.vision_config.image_size
        if backbone.size != size:
            # With a resized position table, it writes fluent nonsense.
            raise ModelError(f"it reads frames of {size} pixels only, not {backbone.size}")
        own = tower.embeddings
        embeddings = _Positions(own.patch_embedding, own.position_embedding.weight)
        self.encode = nn.Sequential(
            Embedding(embeddings, Normalise(folder), size),
            *map(block, tower.encoder.layers),
            nn.Flatten(0, 1),  # Or ONNX Runtime fuses the last sum into a norm ten times slower.
            tower.post_layernorm,
        )
        self.group = model.config.scale_factor
        self.across = size // embeddings.patch_size // self.group
        self.project = model.connector.modality_projection.proj

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        """Each square of `group` by `group` patches becomes one token."""
        grid = self.encode(pixels).reshape(self.across, self.group, self.across, -1)
        return (self.project(grid.transpose(1, 2).reshape(self.across**2, -1)).reshape(1, -1),)
