"""The concepts that a model knows, and the words that spell them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clipsay.graphs import Array, Floats

KINDS = ("other", "object", "action", "attribute")  # "Other" is for words such as "the".


@dataclass(frozen=True)
class Concepts:
    names: tuple[str, ...]
    kinds: Array  # Indices into KINDS.
    prior: Floats  # The share of all captions that mention each.
    vectors: Floats  # (concepts, width), at length one in each backbone's part.
    rivals: Array  # (concepts, some): others that might be mistaken for each, as cat for dog.
    of_word: Array  # For each word of the vocabulary, marks included, its concept.
    word_shares: Floats  # How often its concept is spelt as that word; zero for a mark.

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    @cached_property
    def rarity(self) -> Floats:
        return rarity(self.prior)

    def mentioned(self, words: Iterable[int]) -> Array:
        """The distinct concepts of a sentence."""
        numbers = np.fromiter(words, int)
        return np.unique(self.of_word[numbers[self.word_shares[numbers] > 0]])

    def rivals_of_new(self, vectors: Floats) -> Array:
        """Those of the most similar concept."""
        rivals: Array = self.rivals[(vectors @ self.vectors.T).argmax(1)]
        return rivals

    def profile(self, shares: Floats) -> Floats:
        """What sets a clip apart, from the share of its captions that mention each concept."""
        apart: Floats = (np.sqrt(shares) - np.sqrt(self.prior)).clip(0) * self.rarity
        return apart


def rarity(prior: Floats) -> Floats:
    """Inverse document frequency, from about 0 to 1."""
    scaled: Floats = np.log((prior + 1e-4) / 1.001) / np.log(np.float32(1e-4))
    return scaled
