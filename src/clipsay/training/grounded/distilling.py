"""The backbones' text sides distilled into one vector a concept: a sentence is their sum.

SigLIP2's own text side takes 11 GFLOP a sentence, too slow for a corpus or for a clip's candidates.
"""

import numpy as np
from scipy.linalg import solve
from scipy.sparse import csr_array, diags_array

from clipsay.graphs import Array, Floats

_WORD_WEIGHT = 0.5  # A concept starts as this much of its word's own vector.
_RIDGE = 0.5


def weighted(shares: csr_array, rarity: Floats) -> csr_array:
    """Rows of length one, in which rare concepts weigh more."""
    rows = shares @ diags_array(rarity)
    return diags_array(1 / np.sqrt(rows.power(2).sum(1)).clip(1e-3)) @ rows


def distil(words: Floats, bags: csr_array, sentences: Floats) -> Floats:
    """Corrects the teacher's `words`, so that their sums by `bags` give its `sentences`."""
    start = _WORD_WEIGHT * words
    guesses = bags @ start
    kernel = (bags @ bags.T).toarray() + _RIDGE * np.eye(bags.shape[0], dtype=np.float32)
    errors = sentences - (guesses - guesses.mean(0))
    vectors: Floats = start + bags.T @ solve(kernel, errors, assume_a="pos")
    return vectors


def affine_map(sources: Floats, targets: Floats) -> Array:
    """By ridge regression. The last row is the offset."""
    centred = sources - sources.mean(0)
    gram = centred.T @ centred + 0.1 * np.eye(sources.shape[1], dtype=np.float32)
    linear = solve(gram, centred.T @ targets, assume_a="pos")
    return np.vstack([linear, targets.mean(0) - sources.mean(0) @ linear])
