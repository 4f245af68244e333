"""An experiment's scores on one test set, and its claims, as Markdown."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from clipsay.experiments.catalogue import Claim, Experiment, Variant
from clipsay.experiments.estimates import Estimate, estimate
from clipsay.metrics.meteor import tables as meteor
from clipsay.metrics.suite import LABELS, System, Truth

_LOWER_IS_BETTER = {"coaha"}


def report(
    experiment: Experiment, captions: Mapping[Variant, Sequence[System]], truth: Truth
) -> str:
    """`captions` has each variant's, for every seed."""
    keys = [key for key in experiment.keys if key != "meteor" or meteor.installed()]
    random = np.random.default_rng(0)
    scores = {
        variant: {key: estimate(key, seeds, truth, random) for key in keys}
        for variant, seeds in captions.items()
    }
    rows = ([variant.label, *map(_cell, row.values())] for variant, row in scores.items())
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
