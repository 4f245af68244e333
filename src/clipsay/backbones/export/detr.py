"""DETR as an object stream: the mean of each frame's confident detections (THVC section 3.1)."""

import json
import re
from pathlib import Path

from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

from clipsay.backbones.export.checkpoints import pretrained
from clipsay.backbones.export.convolutions import fold_norms
from clipsay.backbones.recipe import Backbone
from clipsay.errors import ModelError

_CONFIDENCE = 0.7  # The threshold of DETR's own figures.
_DEPTHS = {"resnet50": [3, 4, 6, 3], "resnet101": [3, 4, 23, 3]}


class Detr(nn.Module):
    """A detection's features are the decoder's output for its query. No detection gives zeros."""

    outputs = ("regions",)

    def __init__(self, folder: Path, backbone: Backbone, frames: int) -> None:
        super().__init__()
        self.model = load_detector(folder)
        fold_norms(self.model)

    def forward(self, images: Tensor) -> tuple[Tensor]:
        found = self.model(images)
        # The last class is "no object".
        confident = (
            found.logits.softmax(-1)[..., :-1].amax(-1, keepdim=True) > _CONFIDENCE
        ).float()
        return ((found.last_hidden_state * confident).sum(1) / confident.sum(1).clamp_min(1),)


def load_detector(folder: Path) -> nn.Module:
    """The published checkpoints ask for timm's ResNet; transformers' own is the same network."""
    settings = json.loads((folder / "config.json").read_bytes())
    if settings.get("backbone_config") is None:
        if (trunk := settings.pop("backbone", None)) not in _DEPTHS or settings.get("dilation"):
            raise ModelError(f"its trunk is not a plain {' or '.join(_DEPTHS)} ({trunk})")
        settings["backbone_config"] = ResNetConfig.from_dict(
            {"depths": _DEPTHS[trunk], "out_features": ["stage4"]}
        )
    weights = load_file(folder / "model.safetensors")
    detector: nn.Module = pretrained(
        DetrForObjectDetection,
        None,
        config=DetrConfig.from_dict(settings),
        state_dict={_without_timm(name): weight for name, weight in weights.items()},
        attn_implementation="eager",
    )
    return detector


def _without_timm(name: str) -> str:
    part = {"conv": "convolution", "bn": "normalization", "0": "convolution", "1": "normalization"}
    name = re.sub(r"model\.(conv|bn)1\.", lambda m: f"model.embedder.embedder.{part[m[1]]}.", name)
    name = re.sub(r"\.layer(\d)\.", lambda m: f".encoder.stages.{int(m[1]) - 1}.layers.", name)
    name = re.sub(r"\.(conv|bn)(\d)\.", lambda m: f".layer.{int(m[2]) - 1}.{part[m[1]]}.", name)
    return re.sub(r"\.downsample\.(\d)\.", lambda m: f".shortcut.{part[m[1]]}.", name)
