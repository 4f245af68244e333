"""Beam search over several clips at once. A beam of one is greedy search."""

from typing import Protocol

import numpy as np

from clipsay.arrays import Array, Arrays, Floats
from clipsay.models.rules import words_of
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


def beam_search(
    network: Network, streams: Arrays, mask: Array, rules: Rules, beam: int
) -> list[list[int]]:
    """Each clip's best sentence: among those that the beam ends with, the likeliest per word."""
    memory, state = network.encode(streams, mask)
    clips = np.arange(len(mask))[:, None]
    tokens = np.full((len(mask), 1), START)
    written = np.zeros((len(mask), 1, 0), np.int64)
    totals = np.zeros((len(mask), 1), np.float32)
    while not np.isin(tokens, (END, PAD)).all() and written.shape[-1] <= rules.max_words:
        scores, state = network.step(memory, state, tokens)
        rules.apply(scores, written)
        options = (totals[..., None] + scores).reshape(len(mask), -1)
        kept = min(beam, options.shape[1])
        best = np.argpartition(options, -kept)[:, -kept:]
        totals = options[clips, best]
        parents, tokens = np.divmod(best, scores.shape[-1])
        tokens[np.isneginf(totals)] = PAD  # The beam is wider than what the rules allow.
        state = {name: value[clips, parents] for name, value in state.items()}
        written = np.concatenate([written[clips, parents], tokens[..., None]], -1)
    winners = (totals / np.maximum((written != PAD).sum(-1), 1)).argmax(1)
    return [words_of(rows[winner]) for rows, winner in zip(written, winners, strict=True)]
