"""The words that a clip's caption may use. The decoder numbers them by their place in the list."""

import numpy as np

from clipsay.arrays import Arrays
from clipsay.models.grounded.concepts import Concepts
from clipsay.models.grounded.grounder import Sight
from clipsay.models.grounded.senses import LOOK
from clipsay.text.vocabulary import UNKNOWN

MARKS = UNKNOWN + 1
CUES = ("share", "look", "lift", "pull")


def shortlist(concepts: Concepts, sight: Sight, size: int) -> Arrays:
    """The marks, which keep their numbers, then the likeliest words, with each one's cues."""
    likely = sight.shares[concepts.of_word] * concepts.word_shares
    likely[:MARKS] = 1
    words = np.sort(np.argpartition(-likely, min(size, len(likely)) - 1)[:size])
    meant = concepts.of_word[words]
    lifts = np.log(sight.shares[meant] / concepts.prior[meant])
    cues = np.column_stack([likely[words], sight.evidence[meant, LOOK], lifts, sight.pulls[meant]])
    return {"words": words, "cues": cues.astype(np.float32)}


def in_style(listed: Arrays, brief: bool) -> Arrays:
    """The decoder's streams."""
    return listed | {"brief": np.array([brief], np.int64)}
