"""The concepts that a model knows, the words that spell them, and how they relate."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from clipsay.arrays import Array, Floats, unit
from clipsay.text.tagging import Kind
from clipsay.text.thesaurus import meaning

KINDS = ("other", "object", "action", "attribute")  # "Other" is for words such as "the".

_REDUNDANT_ABOVE = 0.35  # The cosine above which two concepts begin to say the same thing.
_MOST_HYPONYMS, _PADDING = 16, -1


@dataclass(frozen=True)
class WordConcepts:
    """A row of the tables of `Concepts` for each of a caption's content words."""

    lemmas: Sequence[str]
    ids: Array  # -1 for a word that no training caption has.
    vectors: Floats
    kinds: Array
    confusables: Array
    hyponyms: Array


@dataclass(frozen=True)
class Concepts:
    names: tuple[str, ...]
    kinds: Array  # Indices into KINDS.
    prior: Floats  # The share of all captions that mention each.
    vectors: Floats  # (concepts, width), of length one in each backbone's part.
    confusables: Array  # (concepts, some): those that might be mistaken for each, as cat for dog.
    hyponyms: Array  # (concepts, some): those that make each true; see `find_hyponyms`.
    of_word: Array  # The concept of each token of the vocabulary.
    word_shares: Floats  # How often its concept is spelt as that word; zero for a special token.

    @cached_property
    def ids(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    @cached_property
    def idf(self) -> Floats:
        return idf(self.prior)

    def rows(self, ids: Array) -> WordConcepts:
        tables = self.vectors, self.kinds, self.confusables, self.hyponyms
        return WordConcepts([self.names[i] for i in ids], ids, *(table[ids] for table in tables))

    def redundancy(self, ids: Array) -> Floats:
        """(ids, ids): how far each two concepts say the same thing, as "dog" and "puppy" do."""
        vectors, kinds = unit(self.vectors[ids]), self.kinds[ids, None]
        excess = (vectors @ vectors.T - _REDUNDANT_ABOVE).clip(0)
        redundancy: Floats = excess * (kinds == kinds.T) * (kinds > 0)
        return redundancy

    def confusables_of_unknown(self, vectors: Floats) -> Array:
        """An unknown word takes those of the most similar concept."""
        confusables: Array = self.confusables[(vectors @ self.vectors.T).argmax(1)]
        return confusables


def idf(prior: Floats) -> Floats:
    """Inverse document frequency, scaled to run from about 0 to 1."""
    scaled: Floats = np.log((prior + 1e-4) / 1.001) / np.log(np.float32(1e-4))
    return scaled


def find_hyponyms(lemmas: Sequence[str], kinds: Array, concepts: Concepts) -> Array:
    """(lemmas, some): the concepts that make each lemma true, by WordNet, and then padding.

    First is the lemma's own concept, if it has one. Its commonest synonyms and more specific
    words follow: "couch" for "sofa", and "dog" for "animal".
    """
    implying = defaultdict(list)
    for index in np.flatnonzero(concepts.kinds):
        kind = cast(Kind, KINDS[concepts.kinds[index]])
        for sense in meaning(concepts.names[index], kind).implied:
            implying[sense].append(index)
    found = np.full((len(lemmas), _MOST_HYPONYMS), _PADDING)
    for row, lemma, kind_index in zip(found, lemmas, kinds, strict=True):
        senses = meaning(lemma, cast(Kind, KINDS[kind_index])).senses if kind_index else ()
        others = {index for sense in senses for index in implying[sense]}
        own = [concepts.ids[lemma]] if lemma in concepts.ids else []
        ranked = [*own, *sorted(others, key=lambda index: -concepts.prior[index])]
        kept = list(dict.fromkeys(ranked))[:_MOST_HYPONYMS]
        row[: len(kept)] = kept
    return found


def sum_over(values: Floats, ids: Array) -> Floats:
    """Of each row of `ids`, without its padding. It is above zero, so that it has a logarithm."""
    total: Floats = (values[ids] * (ids != _PADDING)).sum(-1) + 1e-6
    return total
