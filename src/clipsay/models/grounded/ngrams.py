"""How the training captions use their words: their roles, and hashes of their n-grams."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from clipsay.arrays import Array, Floats
from clipsay.models.grounded.grammar import is_sentence
from clipsay.text.vocabulary import END, PAD, START

SKIPPED = -1
_MULTIPLIER, _MODULUS = 48271, 2**31 - 1
_PENALTIES = np.array([0.5, 1, 1 / 3], np.float32)  # A bigram; a skeleton's bigram and trigram.


@dataclass(frozen=True)
class WordUsage:
    """A sentence's skeleton is its concepts without the articles, adjectives, "is" and "are".

    Each bigram of "a table is swimming" is common, but its skeleton's, "table swim", is unseen.
    """

    roles: tuple[str, ...]  # Each word's `grammar.Role`s. Empty if the captions follow no grammar.
    skeleton: Array  # What each word becomes in a skeleton, or SKIPPED.
    hashes: Array  # Of the n-grams that were seen, sorted.

    def including(self, sentences: Sequence[Sequence[int]]) -> "WordUsage":
        hashes, real = self._ngrams(pad_sentences(sentences))
        return replace(self, hashes=np.union1d(self.hashes, hashes[real]))

    def unseen_ngram_penalty(self, written: Array) -> Floats:
        """A weighted count for each of `written` (sentences, words), which may be unfinished."""
        hashes, real = self._ngrams(written)
        found = self.hashes[np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)]
        penalty: Floats = _PENALTIES @ (real & (found != hashes)).sum(-1, np.float32)
        return penalty

    def is_grammatical(self, sentence: Sequence[int]) -> bool:
        return not self.roles or is_sentence(self.roles[word] for word in sentence)

    def _ngrams(self, written: Array) -> tuple[Array, Array]:
        """(3, sentences, words): hashes of the n-grams that end at each word, and which exist."""
        words = np.column_stack([np.full(len(written), START), written])
        skeleton, rows = self.skeleton[words], np.arange(len(words))[:, None]
        latest = np.maximum.accumulate(np.arange(words.shape[1]) * (skeleton != SKIPPED), 1)
        before = np.column_stack([latest[:, 0], latest[:, :-1]])
        pairs = _hash(skeleton[rows, before], skeleton)
        hashes = _hash(-np.roll(words, 1, 1), words), pairs, _hash(pairs[rows, before], skeleton)
        real = written != PAD
        in_skeleton = real & (skeleton[:, 1:] != SKIPPED)
        return np.array(hashes)[..., 1:], np.array([real, in_skeleton, in_skeleton])


def pad_sentences(sentences: Sequence[Sequence[int]]) -> Array:
    """(sentences, words), each with its end token, then padding."""
    written = np.full((len(sentences), max(map(len, sentences)) + 1), PAD)
    for row, sentence in zip(written, sentences, strict=True):
        row[: len(sentence) + 1] = [*sentence, END]
    return written


def _hash(first: Array, second: Array) -> Array:
    hashes: Array = (first * _MULTIPLIER + second) % _MODULUS
    return hashes
