"""An experiment's scores on one test set, and its claims, as Markdown."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from clipsay.experiments.catalogue import Claim, Experiment, Variant
from clipsay.metrics.meteor import tables as meteor
from clipsay.metrics.ngrams import Floats
from clipsay.metrics.significance import RESAMPLES, bootstrap_totals, interval
from clipsay.metrics.suite import LABELS, METRICS, ReferenceSet, System

_LOWER_IS_BETTER = {"coaha"}


@dataclass(frozen=True)
class Estimate:
    """A variant's mean score over several seeds, and its bootstrap resamples."""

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
    key: str, seeds: Sequence[System], truth: ReferenceSet, random: np.random.Generator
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


def report(
    experiment: Experiment, captions: Mapping[Variant, Sequence[System]], truth: ReferenceSet
) -> str:
    """`captions` has each variant's, for every seed."""
    keys = [key for key in experiment.keys if key != "meteor" or meteor.installed()]
    random = np.random.default_rng(0)
    scores = {
        variant: {key: estimate(key, seeds, truth, random) for key in keys}
        for variant, seeds in captions.items()
    }
    rows = [[variant.label, *map(_cell, row.values())] for variant, row in scores.items()]
    for label, figures in experiment.published.items():
        by_key = dict(zip(experiment.keys, figures, strict=True))
        rows.append([f"The paper, {label}", *(str(by_key[key] or "") for key in keys)])
    text = _table(["Variant", *map(LABELS.__getitem__, keys)], rows)
    if experiment.claims:
        verdicts = (_verdict(claim, scores) for claim in experiment.claims)
        text += "\n" + _table(["Claim", "Score", "Difference", "Here"], verdicts)
    if len(keys) < len(experiment.keys):
        text += f"\n{meteor.HOW_TO_INSTALL}\n"
    return text


def _verdict(claim: Claim, scores: Mapping[Variant, Mapping[str, Estimate]]) -> list[str]:
    gap = scores[claim.better][claim.key] - scores[claim.worse][claim.key]
    low, high = gap.interval
    if low <= 0 <= high:
        verdict = "undecided"
    else:
        verdict = "holds" if (low > 0) != (claim.key in _LOWER_IS_BETTER) else "reversed"
    said = f'"{claim.better.label}" beats "{claim.worse.label}"'
    return [said, LABELS[claim.key], _cell(gap, "+"), verdict]


def _cell(score: Estimate, sign: str = "") -> str:
    value, low, high = (format(number, f"{sign}.1f") for number in (score.value, *score.interval))
    return f"{value} ({low} to {high})"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])
