"""Support: telling a word that people used of a clip from a plausible one that nobody did."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from clipsay.graphs import Array, Floats
from clipsay.grounding.grounder import Grounder, Sight, summary
from clipsay.training.grounded.corpus import Numbered, clip_shares
from clipsay.training.grounded.weighing import fit_logistic, fit_perceptron

_ERRORS = 4  # Drawn for each true word, and together as heavy as it.

Described = Iterable[tuple[Sight, Sequence[Numbered]]]


@dataclass(frozen=True)
class _Trial:
    """A clip's true concepts, and errors that might stand in for each."""

    concepts: Array  # (true,)
    true: Floats  # (true, inputs)
    false: Floats  # (true, errors, inputs)
    captions: Sequence[Numbered]


def fit_support(
    grounder: Grounder, training: Described, validation: Described, random: np.random.Generator
) -> Grounder:
    """Learns on the training clips; sets the scale, for words and captions, on validation."""
    learnt = list(_trials(grounder, training, random))
    held_out = list(_trials(grounder, validation, random))
    if not learnt or not held_out:  # No content words, as in a language that the tagger lacks.
        return grounder

    true = np.concatenate([trial.true for trial in learnt])
    false = np.concatenate([trial.false for trial in learnt]).reshape(-1, true.shape[1])
    targets = np.repeat([1, 0], [len(true), len(false)])
    weights = np.where(targets, 1, 1 / _ERRORS)
    raw = fit_perceptron(np.concatenate([true, false]), targets, weights, decay=0.05)

    odds = np.concatenate([raw(np.stack([t.true, t.false[:, 0]], 1)) for t in held_out]).ravel()
    alternating = np.resize([1, 0], len(odds))
    scale, shift = fit_logistic(np.column_stack([odds, np.ones_like(odds)]), alternating, (1, 0))
    support = replace(raw, outer=scale * raw.outer, outer_bias=scale * raw.outer_bias + shift)
    grounder = replace(grounder, support=support)

    pairs = [pair for trial in held_out for pair in _caption_pairs(grounder, trial, random)]
    summaries = np.array([summary(odds) for pair in pairs for odds in pair])
    verdict = fit_logistic(summaries, np.resize([1, 0], len(summaries)), grounder.verdict.tolist())
    return replace(grounder, verdict=verdict)


def _trials(grounder: Grounder, clips: Described, random: np.random.Generator) -> Iterator[_Trial]:
    concepts = grounder.senses.concepts
    rivals, usual = concepts.rivals, concepts.prior**0.8
    for sight, captions in clips:
        counts = clip_shares([captions], concepts).toarray()[0] * len(captions)
        agreed = 1.5 if len(captions) >= 5 else 0.5  # Of many captions, one may be mistaken.
        true, errors = [], []
        for concept in np.flatnonzero((counts > agreed) & (concepts.kinds > 0)):
            # Errors are nearly as common as true words, so that a word's frequency tells little.
            chance = usual * (counts == 0) * (concepts.kinds == concepts.kinds[concept])
            if not chance.any():
                continue
            if (near := chance[rivals[concept]].sum()) > 0:  # Half of them are near misses.
                chance[rivals[concept]] *= chance.sum() / near
            true.append(concept)
            errors.append(random.choice(len(chance), _ERRORS, p=chance / chance.sum(dtype=float)))
        if true:
            every = np.column_stack([true, errors]).ravel()
            inputs = grounder.contrast(sight, sight.evidence[every], rivals[every])
            inputs = inputs.reshape(len(true), 1 + _ERRORS, -1)
            yield _Trial(np.array(true), inputs[:, 0], inputs[:, 1:], captions)


def _caption_pairs(
    grounder: Grounder, trial: _Trial, random: np.random.Generator
) -> Iterator[tuple[Floats, Floats]]:
    """The odds of each caption's true words, as they are and with one of them made wrong."""
    true, false = grounder.support(trial.true), grounder.support(trial.false)
    for caption in trial.captions:
        [rows] = np.nonzero(np.isin(trial.concepts, grounder.senses.concepts.mentioned(caption)))
        if len(rows):
            swapped, at = true[rows], random.integers(len(rows))
            swapped[at] = false[rows[at], random.integers(_ERRORS)]
            yield true[rows], swapped
