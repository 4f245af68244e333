"""Where a boundary-aware network's binary gates divide a clip and its sentence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clipsay.graphs import Array
from clipsay.runtime.protocol import Arrays, Network
from clipsay.text.vocabulary import START


class Boundaries(NamedTuple):
    """Each is None for a network without that gate."""

    frames: list[int] | None  # Those that open a new chunk of the video.
    words: list[int] | None  # Those that open a new phrase.


def find_boundaries(
    network: Network, streams: Arrays, mask: Array, tokens: Sequence[int]
) -> Boundaries:
    """Of one clip, by reading its finished sentence again."""
    memory, state = network.encode(streams, mask)
    frames = np.flatnonzero(memory["boundaries"]).tolist() if "boundaries" in memory else None
    if "boundary" not in state:
        return Boundaries(frames, None)
    words = []
    # The step that writes a word also decides whether the phrase ends with it.
    for written, token in enumerate([START, *tokens][: len(tokens) - 1], 1):
        _, state = network.step(memory, state, np.array([[token]]))
        if state["boundary"].item():
            words.append(written)
    return Boundaries(frames, words)
