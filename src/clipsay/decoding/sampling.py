"""Varied sentences for one clip, the same ones on every run."""

from typing import NamedTuple

import numpy as np

from clipsay.decoding.rules import Rules, words_of
from clipsay.graphs import Floats
from clipsay.runtime.protocol import Arrays, Network
from clipsay.text.vocabulary import END, PAD, START


class Sample(NamedTuple):
    words: list[int]
    scores: Floats  # The network's own log-probability of each word, and of ending there.


def sample(
    network: Network, streams: Arrays, rules: Rules, temperatures: Floats, favour: Floats
) -> list[Sample]:
    """One sentence for each temperature. Those that have ended leave the batch.

    `favour` (sentences, vocabulary) is added to a word's score until the sentence has used it.
    """
    length = next(iter(streams.values())).shape[0]
    inputs = {name: stream[None] for name, stream in streams.items()}
    memory, state = network.encode(inputs, np.ones((1, length), bool))
    written = np.full((len(temperatures), rules.max_words + 2), PAD)
    written[:, 0], kept, favour = START, np.zeros(written.shape, np.float32), favour.copy()
    # Drawn beforehand, so that a slight change in one sentence leaves the others as they were.
    draws = np.random.default_rng(0).random(written.shape, np.float32)
    going = np.arange(len(written))
    rows = np.zeros_like(going)
    for at in range(1, written.shape[1]):
        state = {name: value[:, rows] for name, value in state.items()}
        [own], state = network.step(memory, state, written[None, going, at - 1])
        rules.apply(scores := own + favour[going], written[going, 1:at])
        odds = np.exp((scores - scores.max(1, keepdims=True)) / temperatures[going, None])
        totals = odds.cumsum(1)
        tokens = (totals > draws[going, at, None] * totals[:, -1:]).argmax(1)
        written[going, at], kept[going, at] = tokens, own[np.arange(len(going)), tokens]
        favour[going, tokens] = 0
        [rows] = np.nonzero(tokens != END)
        if not len(going := going[rows]):
            break
    sentences = [words_of(row[1:]) for row in written]
    return [Sample(s, row[1 : len(s) + 2]) for s, row in zip(sentences, kept, strict=True)]
