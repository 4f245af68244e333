"""A variant's score over several seeds, with a bootstrap interval over seeds and test clips."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clipsay.metrics.ngrams import Floats
from clipsay.metrics.significance import RESAMPLES, bootstrap_totals, interval
from clipsay.metrics.suite import METRICS, System, Truth


@dataclass(frozen=True)
class Estimate:
    value: float
    resampled: Floats

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.resampled - other.resampled)

    @property
    def interval(self) -> tuple[float, float]:
        """95%."""
        [[low, high]] = interval(self.resampled[:, None])
        return low, high


def estimate(
    key: str, seeds: Sequence[System], truth: Truth, random: np.random.Generator
) -> Estimate:
    """Resamples seeds and clips together (Sellam et al., 2022).

    Every variant meets the same resamples of the clips, so differences are paired by clip.
    """
    metric = next(metric for metric in METRICS.values() if key in metric.labels)
    column = list(metric.labels).index(key)
    measured = [metric.measure(system, truth) for system in seeds]
    values = [each.score(each.rows.sum(0))[column] for each in measured]
    by_seed = np.stack([each.score(bootstrap_totals(each.rows, 0))[:, column] for each in measured])
    drawn = random.integers(len(seeds), size=by_seed.shape)
    return Estimate(float(np.mean(values)), by_seed[drawn, np.arange(RESAMPLES)].mean(0))
