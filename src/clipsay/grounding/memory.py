"""What people said of the training clips, as concept shares under a key. It holds no sentence."""

from collections.abc import Sequence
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

    def recall(
        self, queries: Floats, temperatures: Sequence[float], size: int, hidden: Array | None
    ) -> Floats:
        """The mean shares among each query's nearest clips: (queries, `size`, temperatures)."""
        scores = queries @ self.keys.T - self.hubness
        if hidden is not None:
            rows, which = np.nonzero(hidden < len(self.keys))
            scores[rows, hidden[rows, which]] = -1e4
        count = min(_NEAREST, len(self.keys))
        recalled = np.empty((len(queries), size, len(temperatures)), np.float32)
        for row, means in zip(scores, recalled, strict=True):
            nearest = np.argpartition(row, -count)[-count:]
            concepts, shares = self.concepts[nearest].ravel().astype(np.intp), self.shares[nearest]
            for column, temperature in enumerate(temperatures):
                weights = np.exp((row[nearest] - row.max()) / temperature)
                votes = shares * (weights / weights.sum())[:, None]
                means[:, column] = np.bincount(concepts, votes.ravel(), size)
        return recalled
