"""The words that a clip's caption may use. The decoder numbers them by their place in the list."""

import numpy as np

from clipsay.graphs import Floats
from clipsay.grounding.concepts import Concepts
from clipsay.runtime.protocol import Arrays
from clipsay.text.vocabulary import UNKNOWN

_MARKS = UNKNOWN + 1


def shortlist(concepts: Concepts, shares: Floats, size: int) -> Arrays:
    """The marks, which keep their numbers, then the likeliest words, with each one's share."""
    likely = shares[concepts.of_word] * concepts.word_shares
    likely[:_MARKS] = 1
    # In the vocabulary's order, so that two copies of a clip draw the same sentences.
    words = np.sort(np.argpartition(-likely, min(size, len(likely)) - 1)[:size])
    return {"words": words, "shares": likely[words]}


def in_style(listed: Arrays, brief: bool) -> Arrays:
    """The decoder's streams."""
    return listed | {"brief": np.array([brief], np.int64)}
