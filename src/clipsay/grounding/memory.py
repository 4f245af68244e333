"""What people said of the training clips, as concept shares under a key. It holds no sentence."""

from dataclasses import dataclass

import numpy as np

from clipsay.graphs import Array, Floats

_NEAREST = 200  # Farther clips weigh next to nothing.


@dataclass(frozen=True)
class Memory:
    keys: Floats  # (clips, width): the captions' place, or the video's own.
    hubness: Floats  # (clips,): how well a key matches any video, which is no evidence.
    concepts: Array  # (clips, most): each clip's commonest concepts,
    shares: Floats  # and the share of its captions that mention them.

    def scores(self, queries: Floats) -> Floats:
        return queries @ self.keys.T - self.hubness

    def recall(self, scores: Floats, temperature: float, size: int) -> Floats:
        """For each row of `scores`, the mean shares of the `size` concepts among similar clips."""
        count = min(_NEAREST, scores.shape[1])
        nearest = np.argpartition(scores, -count)[:, -count:]
        near = np.take_along_axis(scores, nearest, 1)
        weights = np.exp((near - near.max(1, keepdims=True)) / temperature)
        votes = self.shares[nearest] * (weights / weights.sum(1, keepdims=True))[..., None]
        rows = zip(self.concepts[nearest], votes, strict=True)
        return np.array([np.bincount(c.ravel(), v.ravel(), size) for c, v in rows], np.float32)
