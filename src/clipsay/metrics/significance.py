"""Intervals and paired tests for any score that is a function of summed per-clip statistics."""

from collections.abc import Callable, Iterator

import numpy as np

from clipsay.metrics.ngrams import Floats, Ints

Score = Callable[[Floats], Floats]

RESAMPLES = 1000
_BATCH = 20  # Resamples that are in memory at once.


def bootstrap_totals(rows: Floats, seed: int) -> Floats:
    """The sum of the rows in each resample of the clips. A seed always draws the same clips."""
    clips = len(rows)
    offsets = clips * np.arange(_BATCH)[:, None]
    return np.concatenate(
        [
            np.bincount((drawn + offsets).ravel(), minlength=drawn.size).reshape(drawn.shape) @ rows
            for drawn in _draws(clips, clips, seed)
        ]
    )


def interval(resampled: Floats) -> Floats:
    """The middle 95% of each column, as rows of (low, high)."""
    tail = len(resampled) // 40
    return np.sort(resampled, axis=0)[[tail, -1 - tail]].T


def p_values(ours: Floats, theirs: Floats, score: Score, seed: int) -> Floats:
    """How often swapping the two systems' captions at random, clip by clip, leaves them at least
    as far apart: approximate randomisation, two-sided (Riezler and Maxwell, 2005)."""
    change = theirs - ours
    moved = np.concatenate([swapped @ change for swapped in _draws(2, len(ours), seed)])
    our_total, their_total = ours.sum(axis=0), theirs.sum(axis=0)
    observed = np.abs(score(our_total) - score(their_total))
    by_chance = np.abs(score(our_total + moved) - score(their_total - moved))
    # Sums taken in another order must still count as a tie.
    as_far: Floats = (by_chance >= observed - 1e-9).sum(axis=0)
    return (as_far + 1) / (RESAMPLES + 1)


def _draws(choices: int, clips: int, seed: int) -> Iterator[Ints]:
    generator = np.random.default_rng(seed)
    for _ in range(RESAMPLES // _BATCH):
        yield generator.integers(choices, size=(_BATCH, clips))
