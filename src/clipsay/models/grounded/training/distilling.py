"""A text encoder distilled into one vector a concept: a sentence is their sum.

SigLIP2's own text side takes 11 GFLOP a sentence, too slow for a corpus or for a search.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve
from scipy.sparse import csr_array, diags_array

from clipsay.arrays import Array, Floats, unit
from clipsay.models.grounded.concepts import Concepts
from clipsay.models.grounded.gist import Gist
from clipsay.models.grounded.senses import Senses
from clipsay.text.vectors import embed

_WORD_WEIGHT = 0.5  # A concept starts as this much of its word's own vector.
_RIDGE = 0.5
_FOR_THE_MEAN = 300  # Words.


class Reading(NamedTuple):
    """What a teacher makes of each concept's word, and of a sample of the captions."""

    words: Floats
    sentences: Floats
    bags: csr_array  # The concepts that those sentences mention.


def weighted(shares: csr_array, rarity: Floats) -> csr_array:
    """Rows of length one, in which rare concepts weigh more."""
    rows = shares @ diags_array(rarity)
    return diags_array(1 / np.sqrt(rows.power(2).sum(1)).clip(1e-3)) @ rows


def distil(reading: Reading, rarity: Floats, unit: Callable[[Array], Floats]) -> Floats:
    """Corrects the teacher's words, so that their sums give its sentences. Both are centred."""
    words, sentences = (unit(v - v.mean(0)) for v in (reading.words, reading.sentences))
    bags, start = weighted(reading.bags, rarity), _WORD_WEIGHT * words
    guesses = bags @ start
    errors = sentences - (guesses - guesses.mean(0))
    # Concepts that no sentence of the sample mentions stay as they start.
    used = np.unique(bags.indices)
    bags = bags[:, used]
    gram = (bags.T @ bags).toarray() + _RIDGE * np.eye(len(used), dtype=np.float32)
    start[used] += solve(gram, bags.T @ errors, assume_a="pos")
    return start


def fit_gist(senses: Senses, shares: csr_array, reading: Reading) -> Gist:
    """`shares` are those of the clips that `senses` remembers, and `reading` is the encoder's."""
    rarity = senses.concepts.rarity
    concepts = rarity[:, None] * distil(reading, rarity, unit)
    to_keys = affine_map(unit(shares @ concepts), senses.described.keys, ridge=1)
    return Gist(concepts, to_keys[:-1].T)


def grown_gist(parent: Gist, concepts: Concepts) -> Gist:
    """The concepts that `parent` lacks have only their own words to go by."""
    known = len(parent.concepts)
    added = unit(embed(concepts.names[known:]) - embed(concepts.names[:_FOR_THE_MEAN]).mean(0))
    added *= _WORD_WEIGHT * concepts.rarity[known:, None]
    return Gist(np.vstack([parent.concepts, added]), parent.views)


def affine_map(sources: Floats, targets: Floats, ridge: float = 0.1) -> Array:
    """By ridge regression. The last row is the offset."""
    centred = sources - sources.mean(0)
    gram = centred.T @ centred + ridge * np.eye(sources.shape[1], dtype=np.float32)
    linear = solve(gram, centred.T @ targets, assume_a="pos")
    return np.vstack([linear, targets.mean(0) - sources.mean(0) @ linear])
