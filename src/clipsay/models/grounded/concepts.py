"""The concepts that a model knows, and the words that spell them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clipsay.arrays import Array, Floats, unit

KINDS = ("other", "object", "action", "attribute")  # "Other" is for words such as "the".

_ALIKE = 0.35  # The cosine above which two concepts begin to repeat each other.


@dataclass(frozen=True)
class Meanings:
    """A caption's content words, apart from any clip. The fields are as those of `Concepts`."""

    lemmas: Sequence[str]
    numbers: Array  # Their concepts, or -1 for a word that training never met.
    vectors: Floats
    kinds: Array
    rivals: Array
    implying: Array


@dataclass(frozen=True)
class Concepts:
    names: tuple[str, ...]
    kinds: Array  # Indices into KINDS.
    prior: Floats  # The share of all captions that mention each.
    vectors: Floats  # (concepts, width), at length one in each backbone's part.
    rivals: Array  # (concepts, some): others that might be mistaken for each, as cat for dog.
    implying: Array  # (concepts, some): those that make each true, as in `kinship`.
    of_word: Array  # For each word of the vocabulary, marks included, its concept.
    word_shares: Floats  # How often its concept is spelt as that word; zero for a mark.

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    @cached_property
    def rarity(self) -> Floats:
        return rarity(self.prior)

    def meanings(self, numbers: Array) -> Meanings:
        tables = self.vectors, self.kinds, self.rivals, self.implying
        names = [self.names[number] for number in numbers]
        return Meanings(names, numbers, *(table[numbers] for table in tables))

    def echoes(self, numbers: Array) -> Floats:
        """How far each two of these concepts say the same thing, as "dog" and "puppy" do."""
        vectors, kinds = unit(self.vectors[numbers]), self.kinds[numbers, None]
        echoes: Floats = (vectors @ vectors.T - _ALIKE).clip(0) * (kinds == kinds.T) * (kinds > 0)
        return echoes

    def rivals_of_new(self, vectors: Floats) -> Array:
        """Those of the most similar concept."""
        rivals: Array = self.rivals[(vectors @ self.vectors.T).argmax(1)]
        return rivals


def rarity(prior: Floats) -> Floats:
    """Inverse document frequency, from about 0 to 1."""
    scaled: Floats = np.log((prior + 1e-4) / 1.001) / np.log(np.float32(1e-4))
    return scaled
