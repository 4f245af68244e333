"""A grounder's two small networks: whether a concept is mentioned, and whether a word is true.

Each training clip is left out of the memories while it is scored, as a new clip will be.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from clipsay.arrays import Array, Floats
from clipsay.errors import DatasetError
from clipsay.models.grounded.concepts import sum_over
from clipsay.models.grounded.evidence import NEAR, EvidenceExtractor
from clipsay.models.grounded.grounder import ConceptScores, Grounder, Mlp
from clipsay.models.grounded.training.corpus import Tokens, clip_shares

_HIDDEN, _STEPS, _BATCH, _LEARNING_RATE = 32, 2500, 2048, 0.01

# For each true word, this many confusable wrong words are drawn, and then as many of any sort.
_HARD_NEGATIVES = 4
_NEGATIVES = 2 * _HARD_NEGATIVES

ScoredClips = Iterable[tuple[ConceptScores, Sequence[Tokens]]]  # Each with its captions.


def fit_mention(
    extractor: EvidenceExtractor, frames: Floats, shares: csr_array, random: np.random.Generator
) -> Mlp:
    """Nearly all concepts are plainly absent from a clip, so those are sampled and reweighted."""
    prior, rows = extractor.concepts.prior, []
    for row, clip in enumerate(frames):
        evidence = extractor.evidence(extractor.neighbours(clip, [row]))
        truth = shares[[row]].toarray()[0]
        chance = np.minimum(1, 0.02 + (truth > 0) + 20 * prior * np.exp(evidence[:, NEAR]))
        taken = random.random(len(prior)) < chance
        rows.append((evidence[taken], truth[taken], 1 / chance[taken], np.log(prior[taken])))
    inputs, targets, weights, offsets = map(np.concatenate, zip(*rows, strict=True))
    return _fit_mlp(inputs, targets, weights, offsets)


def fit_support(
    grounder: Grounder, training: ScoredClips, validation: ScoredClips, random: np.random.Generator
) -> Grounder:
    """Learns to tell a word of a clip's captions from a plausible one that none of them has.

    The true word weighs as much as its negatives together. `validation` calibrates the odds.
    """
    if not grounder.concepts.kinds.any():  # A language that the tagger lacks.
        return grounder
    groups, held_out = (list(_groups(grounder, clips, random)) for clips in (training, validation))
    if not groups:
        raise DatasetError("the training clips' captions are too few or too alike to learn from")
    inputs = np.concatenate(groups)
    targets = np.tile(np.arange(1 + _NEGATIVES) == 0, len(inputs))
    weights = np.where(targets, 1, 1 / _NEGATIVES)
    raw = _fit_mlp(np.concatenate(inputs), targets, weights, decay=0.4)
    return replace(grounder, support=_calibrated(raw, np.concatenate(held_out or groups)))


def _groups(
    grounder: Grounder, clips: ScoredClips, random: np.random.Generator
) -> Iterator[Floats]:
    """For each clip, (true words, 1 + negatives, inputs): each true word, then its negatives."""
    concepts = grounder.concepts
    # Negatives are nearly as common as true words, so that a word's frequency tells little.
    frequency = concepts.prior**0.8
    for clip, captions in clips:
        counts = clip_shares([captions], concepts).toarray()[0] * len(captions)
        least = 1.5 if len(captions) >= 5 else 0.5  # Of many captions, one may be mistaken.
        # "Animal" is not wrong for a clip whose captions say "dog".
        absent = frequency * (sum_over(counts, concepts.hyponyms) < 0.5)
        true, negatives = [], []
        for concept in np.flatnonzero((counts > least) & (concepts.kinds > 0)):
            same_kind = np.flatnonzero(absent * (concepts.kinds == concepts.kinds[concept]))
            if len(same_kind):
                hard = np.intersect1d(concepts.confusables[concept], same_kind)
                pools = hard if len(hard) else same_kind, same_kind
                true.append(concept)
                negatives.append([_sample(pool, absent, random) for pool in pools])
        if true:
            ids = np.column_stack([true, np.reshape(negatives, (-1, _NEGATIVES))]).ravel()
            inputs = grounder.support_inputs(clip, concepts.rows(ids))
            yield inputs.reshape(len(true), 1 + _NEGATIVES, -1)


def _sample(pool: Array, weights: Floats, random: np.random.Generator) -> Array:
    return random.choice(pool, _HARD_NEGATIVES, p=weights[pool] / weights[pool].sum(dtype=float))


def _calibrated(raw: Mlp, groups: Floats) -> Mlp:
    """Platt scaling against the hard negatives alone, which are the errors that models make."""
    odds = raw(groups[:, [0] * _HARD_NEGATIVES + [*range(1, 1 + _HARD_NEGATIVES)]]).ravel()
    targets = np.resize(np.repeat([1, 0], _HARD_NEGATIVES), len(odds))
    data = odds, np.c_[odds, np.ones_like(odds)], targets
    offset, x, y = (torch.tensor(array, dtype=torch.float32) for array in data)
    change = torch.zeros(2, requires_grad=True)

    def loss() -> Tensor:
        misfit = binary_cross_entropy_with_logits(offset + x @ change, y, reduction="sum")
        return misfit + 5 * change.square().sum()  # There may be very few rows.

    _minimise(loss, [change], decay=0)
    steeper, shift = change.detach().numpy()
    scale = 1 + steeper
    return replace(raw, outer=scale * raw.outer, outer_bias=scale * raw.outer_bias + shift)


def _fit_mlp(
    inputs: Floats, targets: Array, weights: Array, offsets: Array | None = None, decay: float = 0
) -> Mlp:
    """Minimises the weighted cross-entropy of its log-odds plus `offsets`."""
    mean, spread = inputs.mean(0), inputs.std(0).clip(1e-3)
    offsets = 0 * weights if offsets is None else offsets
    data = (inputs - mean) / spread, targets, weights / weights.mean(), offsets
    x, y, weight, offset = (torch.tensor(array, dtype=torch.float32) for array in data)
    shapes = (x.shape[1], _HIDDEN), (_HIDDEN,), (_HIDDEN,), (1,)
    parameters = [(0.1 * torch.randn(shape)).requires_grad_() for shape in shapes]
    network = Mlp(*parameters)

    def loss() -> Tensor:
        rows = torch.randint(len(y), (min(_BATCH, len(y)),))
        odds = network(x[rows]) + offset[rows]
        return binary_cross_entropy_with_logits(odds, y[rows], weight[rows])

    _minimise(loss, parameters, decay)
    inner, inner_bias, *outer = (parameter.detach().numpy() for parameter in parameters)
    return Mlp(inner / spread[:, None], inner_bias - mean / spread @ inner, *outer)


def _minimise(loss: Callable[[], Tensor], parameters: list[Tensor], decay: float) -> None:
    optimiser = torch.optim.AdamW(parameters, weight_decay=decay, fused=True)
    for step in range(_STEPS):
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * (1 - step / _STEPS)
        optimiser.zero_grad()
        loss().backward()  # type: ignore[no-untyped-call]
        optimiser.step()
