"""Which runs of two and three words people wrote, as hashes. A run that nobody wrote is suspect."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from clipsay.graphs import Array
from clipsay.text.vocabulary import END, START

_MULTIPLIER, _MODULUS = 48271, 2**31 - 1


@dataclass(frozen=True)
class Phrases:
    hashes: Array  # Sorted.

    def including(self, sentences: Iterable[Sequence[int]]) -> "Phrases":
        hashes, _, whole = _runs(list(sentences))
        return Phrases(np.union1d(self.hashes, hashes[whole]).astype(np.int32))

    def unheard(self, sentences: Sequence[Sequence[int]]) -> Array:
        """How many of each sentence's pairs, and of its triples, are new: (sentences, 2)."""
        hashes, rows, whole = _runs(sentences)
        places = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
        new = whole & (self.hashes[places] != hashes)
        return np.column_stack([np.bincount(rows, order, len(sentences)) for order in new])


def _runs(sentences: Sequence[Sequence[int]]) -> tuple[Array, Array, Array]:
    """The pair and the triple that end at each word, its sentence, and which lie within that."""
    words = np.fromiter(chain.from_iterable((START, *s, END) for s in sentences), np.int64)
    rows = np.repeat(np.arange(len(sentences)), [len(sentence) + 2 for sentence in sentences])
    pairs = (np.roll(words, 1) * _MULTIPLIER + words) % _MODULUS
    triples = (np.roll(pairs, 1) * _MULTIPLIER + words) % _MODULUS
    after_start = words != START
    whole = np.array([after_start, after_start & np.roll(after_start, 1)])
    return np.array([pairs, triples], np.int32), rows, whole
