import pytest
import torch

from clipsay.models.captioner import Batch
from clipsay.models.loading import build_captioner
from clipsay.runtime.config import ModelConfig, Search, ThvcSettings
from clipsay.training.presets import QUICK_STREAMS

WIDTHS = {"appearance": 6, "motion": 5, "object": 7}


@pytest.fixture
def model():
    torch.manual_seed(0)
    config = ModelConfig(
        recipe=QUICK_STREAMS,
        network=ThvcSettings(width=8, attention_width=4, gate_width=4),
        search=Search(),
        widths=WIDTHS,
        labels=dict.fromkeys(WIDTHS, ("x", "y")),
        words=("a", "dog", "runs"),
    )
    return build_captioner(config).eval()


def batch(real, padding=0):
    random = torch.Generator().manual_seed(0)
    streams = {
        name: torch.randn(2, real, width, generator=random) for name, width in WIDTHS.items()
    }
    return Batch(
        {name: torch.cat([s, 99 * s[:, :padding]], 1) for name, s in streams.items()},
        (torch.arange(real + padding) < real).expand(2, -1),
        torch.tensor([[[4, 5, 6, 2], [5, 2, 0, 0]], [[6, 4, 2, 0], [0, 0, 0, 0]]]),
        dict.fromkeys(WIDTHS, torch.eye(2)),
    )


def test_padded_frames_change_no_loss(model):
    torch.testing.assert_close(model(batch(3, padding=2)), model(batch(3)))


def test_every_weight_learns(model):
    sum(model(batch(3)).values()).backward()
    assert [name for name, weight in model.named_parameters() if not weight.grad.any()] == []
