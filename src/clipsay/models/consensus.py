"""Minimum Bayes risk decoding (Kumar and Byrne, 2004), over the sentences of a beam."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from clipsay.arrays import Array
from clipsay.models.beam import LikelihoodBeam, words_of
from clipsay.models.config import DecodingConfig
from clipsay.text.vocabulary import UNKNOWN

_LONGEST = 4  # Words in an n-gram, as in CIDEr.

Ngram = tuple[int, ...]


def beam_of(search: DecodingConfig, width: int | None = None) -> LikelihoodBeam:
    """For one search, with the model's own width unless another is given."""
    return (ConsensusBeam if search.consensus else LikelihoodBeam)(width or search.beam)


class ConsensusBeam(LikelihoodBeam):
    """The sentence that is most like the others wins, with each counting by its probability.

    A model spreads its belief in one event over many wordings, so the likeliest single sentence
    is often about another. Likeness is CIDEr's cosine of n-grams.
    """

    def best(self, written: Array) -> list[list[int]]:
        weights = np.exp(self.totals - self.totals.max(1, keepdims=True))
        return list(map(_most_typical, written.tolist(), weights.tolist()))


def _most_typical(beam: Sequence[Sequence[int]], weights: Sequence[float]) -> list[int]:
    # A beam that is wider than the rules allow holds sentences of no probability.
    kept = [(words_of(row), weight) for row, weight in zip(beam, weights, strict=True) if weight]
    vectors = [_vector(words) for words, _ in kept]
    mean: dict[Ngram, float] = defaultdict(float)
    for vector, (_, weight) in zip(vectors, kept, strict=True):
        for ngram, value in vector.items():
            mean[ngram] += weight * value
    likeness = [sum(value * mean[ngram] for ngram, value in each.items()) for each in vectors]
    return kept[int(np.argmax(likeness))][0]


def _vector(words: Sequence[int]) -> dict[Ngram, float]:
    """A unit vector for each length of n-gram, end to end."""
    vector: dict[Ngram, float] = {}
    for length in range(1, _LONGEST + 1):
        counts = Counter(zip(*(words[at:] for at in range(length)), strict=False))
        values = {ngram: count * _rarity(ngram) for ngram, count in counts.items()}
        norm = math.hypot(*values.values())
        vector |= {ngram: value / norm for ngram, value in values.items()}
    return vector


def _rarity(ngram: Ngram) -> float:
    """Words are numbered by frequency, so by Zipf's law this stands in for CIDEr's log IDF."""
    rank = max(ngram) - UNKNOWN
    return math.log(1 + rank)
