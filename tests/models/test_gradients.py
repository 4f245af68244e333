"""Layers with deferred gradients, against torch's own."""

import pytest
import torch
from torch import nn

from clipsay.models.recurrent.gradients import StepEmbedding, StepLinear, deferred_gradients


def outputs_and_gradients(embedding_kind, linear_kind, shapes, bias, mixed):
    torch.manual_seed(0)
    layers = nn.Sequential(embedding_kind(11, 7), linear_kind(7, 5, bias), nn.Tanh())
    with deferred_gradients(), torch.autocast("cpu", enabled=mixed):
        outputs = torch.cat([layers(torch.randint(11, shape)).flatten() for shape in shapes])
    (outputs * torch.randn(len(outputs))).sum().backward()
    return [outputs.float(), *(weights.grad for weights in layers.parameters())]


@pytest.mark.parametrize(("mixed", "tolerance"), [(False, 1e-5), (True, 0.02)])
@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("shapes", [[(1,)], [(8,), (9,), (3,)], [(130,)], [(4, 3, 2), (5,)]])
def test_any_number_of_rows_and_uses(shapes, bias, mixed, tolerance):
    ours = outputs_and_gradients(StepEmbedding, StepLinear, shapes, bias, mixed)
    exact = outputs_and_gradients(nn.Embedding, nn.Linear, shapes, bias, False)
    for got, expected in zip(ours, exact, strict=True):
        assert (got - expected).norm() < tolerance * expected.norm()
