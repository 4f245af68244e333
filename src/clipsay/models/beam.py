"""Beam search over several clips at once. A beam of one is greedy search."""

from collections.abc import Iterable
from typing import Protocol

import numpy as np

from clipsay.arrays import Array, Arrays, Floats
from clipsay.text.vocabulary import END, PAD, START


class Network(Protocol):
    def encode(self, streams: Arrays, mask: Array) -> tuple[Arrays, Arrays]:
        """From streams (clips, frames, width) and their real frames (clips, frames), two things.

        The memory (clips, ...) is shared by all sentences about a clip, and never changes.
        The state (clips, 1, width) is that of a sentence about to begin.
        """

    def step(self, memory: Arrays, state: Arrays, tokens: Array) -> tuple[Floats, Arrays]:
        """Reads tokens (clips, sentences). Gives the next word's log-probabilities and state."""


class Rules(Protocol):
    max_words: int

    def apply(self, scores: Floats, written: Array) -> None:
        """Rules out next words in `scores` (..., vocabulary), after `written` (..., words)."""


class Beam(Protocol):
    """Scores the candidates of one search, and chooses which go on."""

    def select(self, log_probabilities: Floats, written: Array) -> tuple[Array, Array]:
        """For each sentence that goes on, (clips, kept): the row that it extends, and its token.

        `log_probabilities` is (clips, sentences, vocabulary), and `written` (clips, sentences,
        words). The search ends when no token is a word.
        """

    def best(self, written: Array) -> list[list[int]]:
        """Each clip's sentence, once the search has ended."""


class LikelihoodBeam(Beam):
    """Keeps the likeliest sentences. Of those that it ends with, the likeliest per word wins."""

    def __init__(self, width: int) -> None:
        self._width = width
        self.totals = np.zeros((1, 1), np.float32)  # Each sentence's log-probability.

    def select(self, log_probabilities: Floats, written: Array) -> tuple[Array, Array]:
        options = (self.totals[..., None] + log_probabilities).reshape(len(written), -1)
        kept = min(self._width, options.shape[1])
        best = np.argpartition(options, -kept)[:, -kept:]
        self.totals = np.take_along_axis(options, best, 1)
        parents, tokens = np.divmod(best, log_probabilities.shape[-1])
        tokens[np.isneginf(self.totals)] = PAD  # The beam is wider than what the rules allow.
        return parents, tokens

    def best(self, written: Array) -> list[list[int]]:
        winners = (self.totals / np.maximum((written != PAD).sum(-1), 1)).argmax(1)
        return list(map(words_of, written[np.arange(len(written)), winners].tolist()))


def words_of(tokens: Iterable[int]) -> list[int]:
    return [token for token in tokens if token not in (END, PAD)]


def beam_search(
    network: Network, streams: Arrays, mask: Array, rules: Rules, beam: Beam | int
) -> list[list[int]]:
    """Each clip's best sentence. A number for `beam` is the width of a `LikelihoodBeam`."""
    beam = LikelihoodBeam(beam) if isinstance(beam, int) else beam
    memory, state = network.encode(streams, mask)
    clips = np.arange(len(mask))[:, None]
    tokens = np.full((len(mask), 1), START)
    written = np.zeros((len(mask), 1, 0), np.int64)
    while not np.isin(tokens, (END, PAD)).all() and written.shape[-1] <= rules.max_words:
        scores, state = network.step(memory, state, tokens)
        rules.apply(scores, written)
        parents, tokens = beam.select(scores, written)
        state = {name: value[clips, parents] for name, value in state.items()}
        written = np.concatenate([written[clips, parents], tokens[..., None]], -1)
    return beam.best(written)
