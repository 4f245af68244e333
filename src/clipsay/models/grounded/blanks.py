"""Pictures that show no scene, about which a captioner would otherwise invent one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clipsay.arrays import Array, Floats, unit

SENTENCES = (
    "The screen is blank.",
    "The screen shows only noise.",
    "The screen shows a test pattern.",
)
_TRUE_OF_ALL = "screen show video picture image frame background"
_TRUE_OF_EACH = (
    "blank empty plain solid dark colour color",
    "noise noisy static snow grain random television tv",
    "test pattern colour color bar stripe card television tv",
)
_COLOURS = ("black", "white", "grey", "gray", "red", "green", "blue", "yellow")
_SURE = 4.0  # Log-odds.
NONE = -1
_LEAST_COSINE = 0.7


@dataclass(frozen=True)
class Blanks:
    examples: Floats  # (examples, width): frames of each kind, at length one.
    kinds: Array  # Indices into SENTENCES.

    def kind(self, frames: Floats) -> Array:
        """Of each frame, or NONE for one that shows something."""
        if not len(self.kinds):
            return np.full(frames.shape[:-1], NONE)
        cosines = unit(frames) @ self.examples.T
        return np.where(cosines.max(-1) > _LEAST_COSINE, self.kinds[cosines.argmax(-1)], NONE)


def odds_on_blank(kind: int, lemmas: Sequence[str]) -> Floats:
    """A blank shows nothing but itself. Which colour it has is not measured."""
    true = f"{_TRUE_OF_ALL} {_TRUE_OF_EACH[kind]}".split()
    odds = [0 if lemma in _COLOURS else _SURE if lemma in true else -_SURE for lemma in lemmas]
    return np.array(odds, np.float32)
