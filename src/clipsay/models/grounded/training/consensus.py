"""The CIDEr that a caption would get if its clip's other captions were the references."""

from collections.abc import Sequence

import numpy as np

from clipsay.arrays import Floats
from clipsay.metrics.cider import SIGMA

_ORDERS = 4


def agreement(sentences: Sequence[Sequence[int]], rarity: Floats) -> Floats:
    """Between each two sentences, from 0 to 1.

    A model keeps no table of n-grams, so one's rarity is estimated from its words', which are
    between 0 and 1.
    """
    total = np.zeros((len(sentences), len(sentences)), np.float32)
    for order in range(1, _ORDERS + 1):
        columns: dict[tuple[int, ...], int] = {}
        cells = [
            (row, columns.setdefault(tuple(words[at : at + order]), len(columns)))
            for row, words in enumerate(sentences)
            for at in range(len(words) - order + 1)
        ]
        if not cells:
            break
        weights = (rarity[np.array(list(columns))].sum(1) + 0.12 * order - 0.27).clip(0.01, 0.55)
        vectors = np.zeros((len(sentences), len(columns)), np.float32)
        rows, grams = np.array(cells).T
        vectors[rows, grams] = weights[grams]
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
        total += vectors @ vectors.T
    lengths = np.array(list(map(len, sentences)), np.float32)
    total *= np.exp(-((lengths[:, None] - lengths) ** 2) / (2 * SIGMA**2)) / _ORDERS
    return total
