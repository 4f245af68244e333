"""Support: telling a word that people used of a clip from a plausible one that nobody did."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from clipsay.arrays import Array, Floats
from clipsay.errors import DatasetError
from clipsay.models.grounded.grounder import Grounder, Sight
from clipsay.models.grounded.kinship import pooled
from clipsay.models.grounded.perceptron import Perceptron
from clipsay.models.grounded.training.corpus import Numbered, clip_shares
from clipsay.models.grounded.training.weighing import fit_correction, fit_perceptron

# Drawn for each true word, and together as heavy as it: this many near misses, then as many others.
_NEAR = 4
_ERRORS = 2 * _NEAR

Described = Iterable[tuple[Sight, Sequence[Numbered]]]


def fit_support(
    grounder: Grounder, training: Described, validation: Described, random: np.random.Generator
) -> Grounder:
    """Learns on the training clips, and sets the scale on the validation clips."""
    if not grounder.senses.concepts.kinds.any():  # A language that the tagger lacks.
        return grounder
    learnt, held_out = (list(_trials(grounder, clips, random)) for clips in (training, validation))
    if not learnt:
        raise DatasetError("the training clips' captions are too few or too alike to learn from")
    inputs = np.concatenate(learnt)
    targets = np.tile(np.arange(1 + _ERRORS) == 0, len(inputs))
    weights = np.where(targets, 1, 1 / _ERRORS)
    raw = fit_perceptron(np.concatenate(inputs), targets, weights, decay=0.4)
    return replace(grounder, support=_calibrated(raw, np.concatenate(held_out or learnt)))


def _calibrated(raw: Perceptron, trials: Floats) -> Perceptron:
    """Against near misses alone, which are the errors that people and models mostly make."""
    odds = raw(trials[:, [0] * _NEAR + [*range(1, 1 + _NEAR)]]).ravel()
    truths = np.resize(np.repeat([1, 0], _NEAR), len(odds))
    steeper, shift = fit_correction(odds, np.c_[odds, np.ones_like(odds)], truths)
    scale = 1 + steeper
    return replace(raw, outer=scale * raw.outer, outer_bias=scale * raw.outer_bias + shift)


def _trials(grounder: Grounder, clips: Described, random: np.random.Generator) -> Iterator[Floats]:
    """For each clip, (true words, 1 + errors, inputs): each word, then its stand-ins."""
    concepts = grounder.senses.concepts
    rivals, usual = concepts.rivals, concepts.prior**0.8
    for sight, captions in clips:
        counts = clip_shares([captions], concepts).toarray()[0] * len(captions)
        agreed = 1.5 if len(captions) >= 5 else 0.5  # Of many captions, one may be mistaken.
        # Errors are nearly as common as true words, so that a word's frequency tells little.
        # "Animal" is no error for a clip of which people said "dog".
        absent = usual * (pooled(counts, concepts.implying) < 0.5)
        true, errors = [], []
        for concept in np.flatnonzero((counts > agreed) & (concepts.kinds > 0)):
            alike = np.flatnonzero(absent * (concepts.kinds == concepts.kinds[concept]))
            if len(alike):
                near = np.intersect1d(rivals[concept], alike)
                true.append(concept)
                errors.append(
                    [_draw(some, absent, random) for some in (near if len(near) else alike, alike)]
                )
        if true:
            every = np.column_stack([true, np.reshape(errors, (-1, _ERRORS))]).ravel()
            inputs = grounder.contrast(sight, concepts.meanings(every))
            yield inputs.reshape(len(true), 1 + _ERRORS, -1)


def _draw(options: Array, weights: Floats, random: np.random.Generator) -> Array:
    return random.choice(options, _NEAR, p=weights[options] / weights[options].sum(dtype=float))
