"""All that a search needs of a network: encode, then step."""

from typing import Protocol

from clipsay.graphs import Array, Floats

Arrays = dict[str, Array]


class Network(Protocol):
    def encode(self, streams: Arrays, mask: Array) -> tuple[Arrays, Arrays]:
        """From streams (clips, frames, width) and their real frames (clips, frames), two things.

        The memory (clips, ...) is shared by all sentences about a clip, and never changes.
        The state (clips, 1, width) is that of a sentence about to begin.
        """

    def step(self, memory: Arrays, state: Arrays, tokens: Array) -> tuple[Floats, Arrays]:
        """Reads tokens (clips, sentences). Gives the next word's log-probabilities and state."""
