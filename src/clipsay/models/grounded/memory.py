"""What people said of the training clips, as concept shares under a key. It holds no sentence."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clipsay.arrays import Array, Floats

_NEAREST = 200  # Farther clips weigh next to nothing.


@dataclass(frozen=True)
class Memory:
    """In training a clip must not recall itself: `hidden` are the rows to leave out."""

    keys: Floats  # (clips, width): the captions' place, or the video's own.
    hubness: Floats  # (clips,): how well a key matches any video, which is no evidence.
    inverse: Floats  # (width, width): of the keys' Gram matrix, with a ridge.
    concepts: Array  # (clips, most): each clip's commonest concepts,
    shares: Floats  # and the share of its captions that mention them.

    def recall(
        self, query: Floats, temperatures: Sequence[float], size: int, hidden: Sequence[int]
    ) -> tuple[Floats, Floats]:
        """The nearest clips' mean shares, (temperatures, `size`), and their mean keys."""
        scores = self.keys @ query - self.hubness
        scores[self._own(hidden)] = -1e4
        count = min(_NEAREST, len(scores))
        nearest = np.argpartition(scores, -count)[-count:]
        weights = np.exp(
            (scores[nearest] - scores.max()) / np.array(temperatures, np.float32)[:, None]
        )
        weights /= weights.sum(1, keepdims=True)
        concepts, shares = self.concepts[nearest].ravel(), self.shares[nearest]
        means = [np.bincount(concepts, (shares * each[:, None]).ravel(), size) for each in weights]
        return np.array(means, np.float32), weights @ self.keys[nearest]

    def regress(self, query: Floats, size: int, hidden: Sequence[int]) -> Floats:
        """How far each share's root is above its mean, by ridge regression on the keys."""
        solved = self.inverse @ query
        for key in self.keys[self._own(hidden)]:  # Sherman and Morrison's update, for one row less.
            pull = self.inverse @ key
            solved += pull * (key @ solved) / max(1 - key @ pull, 1e-3)
        weights = self.keys @ solved
        weights[self._own(hidden)] = 0
        votes = self._roots * (weights - weights.mean())[:, None]
        return np.bincount(self.concepts.ravel(), votes.ravel(), size).astype(np.float32)

    @cached_property
    def _roots(self) -> Floats:
        roots: Floats = np.sqrt(self.shares)
        return roots

    def _own(self, hidden: Sequence[int]) -> list[int]:
        return [row for row in set(hidden) if row < len(self.keys)]
