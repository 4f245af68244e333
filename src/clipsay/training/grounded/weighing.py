"""Fitting the small networks that weigh evidence, on clips that may not recall themselves."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from clipsay.graphs import Array, Floats
from clipsay.grounding.perceptron import Perceptron
from clipsay.grounding.senses import Senses

_HIDDEN, _STEPS, _BATCH, _RATE = 24, 1500, 2048, 0.02


def fit_perceptron(
    inputs: Floats, targets: Array, weights: Array, offsets: Array | None = None, decay: float = 0
) -> Perceptron:
    """Minimises the weighted cross-entropy of its log-odds plus `offsets`."""
    data = [inputs, targets, weights / weights.mean(), 0 * weights if offsets is None else offsets]
    x, y, weight, offset = (torch.tensor(array, dtype=torch.float32) for array in data)
    shapes = (x.shape[1], _HIDDEN), (_HIDDEN,), (_HIDDEN,), (1,)
    parameters = [(0.1 * torch.randn(shape)).requires_grad_() for shape in shapes]
    network = Perceptron(*parameters)

    def loss() -> Tensor:
        rows = torch.randint(len(y), (min(_BATCH, len(y)),))
        odds = network(x[rows]) + offset[rows]
        return binary_cross_entropy_with_logits(odds, y[rows], weight[rows])

    _descend(parameters, loss, decay)
    return Perceptron(*(parameter.detach().numpy() for parameter in parameters))


def fit_logistic(inputs: Array, targets: Array, start: Sequence[float]) -> Floats:
    """Weights for `inputs`, held lightly to `start` so that a handful of rows cannot run wild."""
    x, y, prior = (torch.tensor(a, dtype=torch.float32) for a in (inputs, targets, start))
    weights = prior.clone().requires_grad_()

    def loss() -> Tensor:
        misfit = binary_cross_entropy_with_logits(x @ weights, y, reduction="sum")
        return misfit + 5 * (weights - prior).square().sum()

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
        evidence = senses.evidence(clip[None], np.array([[number]]))[0]
        truth = shares[[number]].toarray()[0]
        chance = np.minimum(1, 0.02 + (truth > 0) + 20 * prior * np.exp(evidence[:, 1]))
        taken = random.random(len(prior)) < chance
        rows.append((evidence[taken], truth[taken], 1 / chance[taken], np.log(prior[taken])))
    inputs, targets, weights, offsets = map(np.concatenate, zip(*rows, strict=True))
    return fit_perceptron(inputs, targets, weights, offsets)
