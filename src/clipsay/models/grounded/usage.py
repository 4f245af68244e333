"""How the training captions use their words. It holds hashes of short runs, and no sentence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from clipsay.arrays import Array, Floats
from clipsay.text.grammar import is_sentence
from clipsay.text.vocabulary import END, PAD, START

SKIPPED = -1
_MULTIPLIER, _MODULUS = 48271, 2**31 - 1
_WEIGHTS = np.array([0.5, 1, 1 / 3], np.float32)  # Of the three kinds of run.


@dataclass(frozen=True)
class Usage:
    """A sentence's skeleton leaves out its articles, adjectives and "is".

    So "a table is swimming" has a pair that nobody wrote, although each of its own pairs is usual.
    """

    roles: tuple[str, ...]  # Each word's, as in `text.grammar`; none if the captions keep to none.
    bones: Array  # What each word is in a skeleton, or SKIPPED.
    hashes: Array  # Sorted.

    def including(self, sentences: Sequence[Sequence[int]]) -> "Usage":
        hashes, real = self._runs(ended(sentences))
        return replace(self, hashes=np.union1d(self.hashes, hashes[real]))

    def strangeness(self, written: Array) -> Floats:
        """Of sentences or their beginnings, (sentences, words): how many of their runs are new."""
        hashes, real = self._runs(written)
        places = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
        new: Floats = _WEIGHTS @ (real & (self.hashes[places] != hashes)).sum(-1, np.float32)
        return new

    def is_grammatical(self, sentence: Sequence[int]) -> bool:
        return not self.roles or is_sentence(self.roles[word] for word in sentence)

    def _runs(self, written: Array) -> tuple[Array, Array]:
        """The pair, and the skeleton's pair and triple, that end at each word, and which exist."""
        words = np.column_stack([np.full(len(written), START), written])
        bones, rows = self.bones[words], np.arange(len(words))[:, None]
        latest = np.maximum.accumulate(np.arange(words.shape[1]) * (bones != SKIPPED), 1)
        before = np.column_stack([latest[:, 0], latest[:, :-1]])
        pairs = _joined(bones[rows, before], bones)
        runs = _joined(-np.roll(words, 1, 1), words), pairs, _joined(pairs[rows, before], bones)
        real = written != PAD
        in_skeleton = real & (bones[:, 1:] != SKIPPED)
        return np.array(runs)[..., 1:], np.array([real, in_skeleton, in_skeleton])


def ended(sentences: Sequence[Sequence[int]]) -> Array:
    """(sentences, words), each with its end mark, then padding."""
    written = np.full((len(sentences), max(map(len, sentences)) + 1), PAD)
    for row, sentence in zip(written, sentences, strict=True):
        row[: len(sentence) + 1] = [*sentence, END]
    return written


def _joined(first: Array, second: Array) -> Array:
    hashes: Array = (first * _MULTIPLIER + second) % _MODULUS
    return hashes
