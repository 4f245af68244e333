"""What the language model's graphs and the code that runs them must agree on. It needs no torch."""

from functools import cache

import numpy as np

from clipsay.arrays import Floats

LONGEST = 2048  # Tokens in a conversation.


@cache
def rotation(width: int) -> Floats:
    """A cosine transform with fixed random signs: orthogonal, and it spreads any peak out."""
    places = np.arange(width) + 0.5
    cosines = (2 / width) ** 0.5 * np.cos(np.pi / width * np.outer(places, places))
    signs = np.random.default_rng(0).choice([-1, 1], (width, 1))
    turn: Floats = (signs * cosines).astype(np.float32)
    return turn
