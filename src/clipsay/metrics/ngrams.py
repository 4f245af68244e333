"""Sentences as arrays of numbered n-grams, so that BLEU and CIDEr need no loop over them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

ORDERS = 4
ABSENT = -1


def ranges(begin: Ints, sizes: Ints) -> tuple[Ints, Ints]:
    """Lays many ranges end to end: which range each item is from, and the item itself."""
    which = np.repeat(np.arange(len(sizes)), sizes)
    return which, np.arange(len(which)) + (begin - np.cumsum(sizes) + sizes)[which]


@dataclass(frozen=True)
class Counts:
    """How often each sentence has each n-gram of one order, sorted by n-gram and then sentence."""

    spellings: Ints  # For each n-gram, ascending: its prefix's number * vocabulary + its last word.
    cell: Ints  # gram * sentences + sentence
    gram: Ints
    sentence: Ints
    times: Ints


class Sentences:
    """Lines of tokens with spaces between them, whose words and n-grams are numbered once."""

    def __init__(self, lines: Sequence[str], orders: int = ORDERS) -> None:
        self.lines = lines
        self.orders = orders
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        words: list[int] = []
        ends = [0]
        for line in lines:
            words += map(numbers.__getitem__, line.split())
            ends.append(len(words))
        self.vocabulary = dict(numbers)
        self.words = np.array(words, np.int64)
        self.lengths = np.diff(ends)
        self.starts = np.array(ends[:-1], np.int64)  # Each sentence's first word.
        self.owner = np.repeat(np.arange(len(lines)), self.lengths)  # Each word's sentence.
        # How many words there are from each word to the end of its sentence.
        self.room = (self.starts + self.lengths)[self.owner] - np.arange(len(words))

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def counts(self) -> list[Counts]:
        """One table for each order, from single words up."""
        start = np.arange(len(self.words))
        grams, spellings = self.words, np.arange(len(self.vocabulary))
        tables = []
        for offset in range(self.orders):
            if offset:
                fits = self.room[start] > offset
                start = start[fits]
                spelt = grams[fits] * len(self.vocabulary) + self.words[start + offset]
                spellings, grams = np.unique(spelt, return_inverse=True)
            cell, times = np.unique(grams * len(self) + self.owner[start], return_counts=True)
            gram, sentence = np.divmod(cell, max(len(self), 1))
            tables.append(Counts(spellings, cell, gram, sentence, times))
        return tables

    def grams_in(self, other: "Sentences") -> list[Ints]:
        """For each order, the number that `other` gives each n-gram, or ABSENT."""
        numbers = [np.array([other.vocabulary.get(w, ABSENT) for w in self.vocabulary], np.int64)]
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

    def __init__(self, clips: Sequence[Collection[str]], orders: int = ORDERS) -> None:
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
            pairs.append(ranges(begin, sizes))
        return pairs
