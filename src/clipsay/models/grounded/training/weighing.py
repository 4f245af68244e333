"""Fitting the small networks that weigh evidence, on clips that may not recall themselves."""

from collections.abc import Callable

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from clipsay.arrays import Array, Floats
from clipsay.models.grounded.perceptron import Perceptron
from clipsay.models.grounded.senses import NEAR, Senses

_HIDDEN, _STEPS, _BATCH, _RATE = 32, 2500, 2048, 0.01


def fit_perceptron(
    inputs: Floats, targets: Array, weights: Array, offsets: Array | None = None, decay: float = 0
) -> Perceptron:
    """Minimises the weighted cross-entropy of its log-odds plus `offsets`."""
    mean, spread = inputs.mean(0), inputs.std(0).clip(1e-3)
    data = [
        (inputs - mean) / spread,
        targets,
        weights / weights.mean(),
        0 * weights if offsets is None else offsets,
    ]
    x, y, weight, offset = (torch.tensor(array, dtype=torch.float32) for array in data)
    shapes = (x.shape[1], _HIDDEN), (_HIDDEN,), (_HIDDEN,), (1,)
    parameters = [(0.1 * torch.randn(shape)).requires_grad_() for shape in shapes]
    network = Perceptron(*parameters)

    def loss() -> Tensor:
        rows = torch.randint(len(y), (min(_BATCH, len(y)),))
        odds = network(x[rows]) + offset[rows]
        return binary_cross_entropy_with_logits(odds, y[rows], weight[rows])

    _descend(parameters, loss, decay)
    inner, inner_bias, *outer = (parameter.detach().numpy() for parameter in parameters)
    return Perceptron(inner / spread[:, None], inner_bias - mean / spread @ inner, *outer)


def fit_correction(odds: Array, inputs: Array, targets: Array) -> Floats:
    """Weights for `inputs`, to add to `odds`. They are held lightly to zero, for want of rows."""
    offset, x, y = (torch.tensor(a, dtype=torch.float32) for a in (odds, inputs, targets))
    weights = torch.zeros(x.shape[1], requires_grad=True)

    def loss() -> Tensor:
        misfit = binary_cross_entropy_with_logits(offset + x @ weights, y, reduction="sum")
        return misfit + 5 * weights.square().sum()

    _descend([weights], loss, 0)
    return weights.detach().numpy()


def _descend(parameters: list[Tensor], loss: Callable[[], Tensor], decay: float) -> None:
    optimiser = torch.optim.AdamW(parameters, weight_decay=decay, fused=True)
    for step in range(_STEPS):
        optimiser.param_groups[0]["lr"] = _RATE * (1 - step / _STEPS)
        optimiser.zero_grad()
        loss().backward()  # type: ignore[no-untyped-call]
        optimiser.step()


def fit_mention(
    senses: Senses, frames: Floats, shares: csr_array, random: np.random.Generator
) -> Perceptron:
    """Nearly all concepts are plainly absent from a clip, so those are sampled and weighed up."""
    prior, rows = senses.concepts.prior, []
    for number, clip in enumerate(frames):
        evidence = senses.evidence(senses.impression(clip, [number]))
        truth = shares[[number]].toarray()[0]
        chance = np.minimum(1, 0.02 + (truth > 0) + 20 * prior * np.exp(evidence[:, NEAR]))
        taken = random.random(len(prior)) < chance
        rows.append((evidence[taken], truth[taken], 1 / chance[taken], np.log(prior[taken])))
    inputs, targets, weights, offsets = map(np.concatenate, zip(*rows, strict=True))
    return fit_perceptron(inputs, targets, weights, offsets)
