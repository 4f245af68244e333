"""Frames for a clip that has only captions, as telling and as misleading as real ones."""

import numpy as np
from scipy.linalg import inv

from clipsay.arrays import Floats
from clipsay.models.grounded.senses import Senses

_RIDGE = 4


class Imagination:
    """Real frames are what their captions' key predicts, plus a rest, which any clip can borrow."""

    def __init__(self, senses: Senses, frames: Floats) -> None:
        """`frames` (clips, frames, width) are those of the first clips that `senses` remembers."""
        space, self._keys = senses.space, senses.described.keys
        keys, means = self._keys[: len(frames)], frames.mean(1)
        # Text and frames share a space, so a key is a first guess, which regression then mends.
        parts = zip(space.parts(means), space.parts(keys), strict=True)
        slopes = [(seen * said).sum() / (said * said).sum().clip(1e-9) for seen, said in parts]
        self._slopes = np.repeat(slopes, space.widths)
        inverse = inv(keys @ keys.T + _RIDGE * np.eye(len(keys), dtype=np.float32))
        weights = inverse @ (means - self._slopes * keys)
        self._mending = keys.T @ weights
        # Each clip's error had it been left out of the regression, as a new clip will be.
        errors = weights / inverse.diagonal()[:, None]
        self._rests = frames + (errors - means)[:, None]

    def frames(self, row: int, donor: int) -> Floats:
        key = self._keys[row]
        imagined: Floats = self._rests[donor] + self._slopes * key + key @ self._mending
        return imagined
