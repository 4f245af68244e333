import pytest
import torch

from clipsay.models.config import ModelConfig
from clipsay.models.network import Batch
from clipsay.models.weights import build_network
from clipsay.training.presets import preset

WIDTHS = {"appearance": 6, "motion": 5, "object": 7}


@pytest.fixture
def build():
    """A tiny model of a preset, without dropout."""

    def model(name, *changes):
        config = preset(name).with_changes(["network.width=8", "attention_width=4", *changes])
        torch.manual_seed(1)
        return build_network(
            ModelConfig(
                recipe=config.recipe,
                network=config.network,
                search=config.search,
                widths=WIDTHS,
                labels=dict.fromkeys(WIDTHS if name == "thvc" else (), ("x", "y")),
                words=("a", "dog", "runs"),
            )
        ).eval()

    return model


@pytest.fixture
def batch():
    """Clips of 9 and 6 frames, whose captions begin alike, repeat, and differ in number."""

    def make(padding=0, filler=0.0):
        random = torch.Generator().manual_seed(0)
        mask = torch.arange(9 + padding) < torch.tensor([[9], [6]])
        streams = {}
        for name, width in WIDTHS.items():
            frames = torch.randn(2, 9, width, generator=random)
            frames = torch.nn.functional.pad(frames, (0, 0, 0, padding))
            streams[name] = torch.where(mask[..., None], frames, filler)
        captions = [
            [[4, 5, 6, 4, 2], [5, 2, 0, 0, 0], [4, 5, 2, 0, 0], [4, 6, 6, 2, 0]],
            [[4, 5, 2, 0, 0], [4, 5, 2, 0, 0], [6, 5, 4, 2, 0], [0, 0, 0, 0, 0]],
        ]
        return Batch(streams, mask, torch.tensor(captions), dict.fromkeys(WIDTHS, torch.eye(2)))

    return make
