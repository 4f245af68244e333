"""Loading a Hugging Face checkpoint whole, or not at all."""

import json
from pathlib import Path
from typing import Any

import torch

from clipsay.errors import ModelError


def family(folder: Path) -> str:
    return str(json.loads((folder / "config.json").read_bytes())["model_type"])


def pretrained(kind: Any, folder: Path | None, **options: Any) -> Any:
    """Transformers fills in missing weights at random, which gives features that mean nothing."""
    model, report = kind.from_pretrained(
        folder, dtype=torch.float32, use_safetensors=True, output_loading_info=True, **options
    )
    if missing := sorted(report["missing_keys"]):
        raise ModelError(f"the checkpoint lacks {len(missing)} weights, such as {missing[0]}")
    return model.eval()
