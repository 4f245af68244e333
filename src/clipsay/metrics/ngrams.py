"""Sentences as arrays of numbered n-grams, so that BLEU and CIDEr need no loop over them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Tokens = Sequence[str]

ORDERS = 4
ABSENT = -1


@dataclass(frozen=True)
class Counts:
    """How often each sentence has each n-gram of one order: rows sorted by n-gram, then sentence."""

    spellings: Ints  # For each n-gram, ascending: its prefix's number * vocabulary + its last word.
    cell: Ints  # gram * sentences + sentence
    gram: Ints
    sentence: Ints
    times: Ints


class Sentences:
    """Tokenised sentences, whose words and n-grams are numbered once."""

    def __init__(self, tokens: Sequence[Tokens], orders: int = ORDERS) -> None:
        self.tokens = tokens
        self.orders = orders
        self.lengths = np.fromiter(map(len, tokens), np.int64, len(tokens))
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        self.words = np.fromiter(map(numbers.__getitem__, chain.from_iterable(tokens)), np.int64)
        self.vocabulary = dict(numbers)

    def __len__(self) -> int:
        return len(self.tokens)

    @cached_property
    def counts(self) -> list[Counts]:
        """One table for each order, from single words up."""
        owner = np.repeat(np.arange(len(self)), self.lengths)
        start = np.arange(len(self.words))
        room = np.cumsum(self.lengths)[owner] - start
        grams, spellings = self.words, np.arange(len(self.vocabulary))
        tables = []
        for offset in range(self.orders):
            if offset:
                fits = room[start] > offset
                start = start[fits]
                spelt = grams[fits] * len(self.vocabulary) + self.words[start + offset]
                spellings, grams = np.unique(spelt, return_inverse=True)
            cell, times = np.unique(grams * len(self) + owner[start], return_counts=True)
            gram, sentence = np.divmod(cell, max(len(self), 1))
            tables.append(Counts(spellings, cell, gram, sentence, times))
        return tables

    def words_in(self, other: "Sentences") -> Ints:
        """The number that `other` gives each word of this vocabulary, or ABSENT."""
        return np.array([other.vocabulary.get(word, ABSENT) for word in self.vocabulary], np.int64)

    def grams_in(self, other: "Sentences") -> list[Ints]:
        """For each order, the number that `other` gives each n-gram, or ABSENT."""
        numbers = [self.words_in(other)]
        for ours, theirs in zip(self.counts[1:], other.counts[1:], strict=True):
            prefix, last = np.divmod(ours.spellings, max(len(self.vocabulary), 1))
            prefix, last = numbers[-1][prefix], numbers[0][last]
            spelt = prefix * len(other.vocabulary) + last
            place = np.searchsorted(theirs.spellings, spelt)
            found = np.searchsorted(theirs.spellings, spelt, side="right") > place
            numbers.append(np.where(found & (prefix != ABSENT) & (last != ABSENT), place, ABSENT))
        return numbers


class References(Sentences):
    """Every clip's reference sentences, laid end to end."""

    def __init__(self, clips: Sequence[Sequence[Tokens]], orders: int = ORDERS) -> None:
        super().__init__(list(chain.from_iterable(clips)), orders)
        self.sizes = np.fromiter(map(len, clips), np.int64, len(clips))
        if not self.sizes.all():
            raise ValueError("every clip needs at least one reference")
        self.first = np.cumsum(self.sizes) - self.sizes  # Each clip's first sentence.
        self.clip = np.repeat(np.arange(len(clips)), self.sizes)  # Each sentence's clip.

    def shared(self, predictions: Sentences, clips: Ints) -> list[tuple[Ints, Ints]]:
        """For each order, the pairs of rows in which a prediction and one of its references have
        the same n-gram. `clips` holds each prediction's clip."""
        pairs = []
        numbers = predictions.grams_in(self)
        for said, known, number in zip(predictions.counts, self.counts, numbers, strict=True):
            clip = clips[said.sentence]
            lowest = number[said.gram] * len(self) + self.first[clip]
            begin = np.searchsorted(known.cell, lowest)
            sizes = np.searchsorted(known.cell, lowest + self.sizes[clip]) - begin
            row = np.repeat(np.arange(len(sizes)), sizes)
            pairs.append((row, np.arange(len(row)) + (begin - np.cumsum(sizes) + sizes)[row]))
        return pairs
