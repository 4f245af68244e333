"""Each system's scores against references, on the clips that every system has described."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from clipsay.datasets import Clip
from clipsay.datasets.pairing import clear_pairs
from clipsay.errors import DatasetError
from clipsay.metrics.evaluation import evaluate
from clipsay.metrics.results import Evaluation
from clipsay.metrics.suite import LABELS
from clipsay.report.captions import Row

_FOR_EACH_CLIP = ("cider", "coaha", "faithfulness")


@dataclass(frozen=True)
class ClipScores:
    scores: Mapping[str, float]  # By label.
    hallucinated: Sequence[str]


@dataclass(frozen=True)
class Scoring:
    evaluations: Sequence[Evaluation] = ()  # For each system.
    references: Mapping[Row, Clip] = field(default_factory=dict)
    per_clip: Mapping[tuple[Row, int], ClipScores] = field(default_factory=dict)  # And by system.


def score(
    rows: Sequence[Row],
    systems: int,
    references: Sequence[Clip],
    metrics: str | None,
    vectors: Path | None,
) -> Scoring:
    """Shots that share their video's references are left out, as is any other ambiguity."""
    labelled = [replace(c, captions=tuple(filter(str.strip, c.captions))) for c in references]
    row_of = {row.clip: row for row in rows}
    pairs = clear_pairs(list(row_of), labelled)
    paired = {row_of[own]: reference for own, reference in pairs if reference.captions}
    said = {}
    for row in paired:
        captioned = [each for each in row.said if each.caption is not None]
        if [each.system for each in captioned] == list(range(systems)):
            said[row] = [each.caption or "" for each in captioned]
    if not said:
        raise DatasetError(
            "--references: no clip has references of its own and exactly one caption in each file"
        )

    truth = [paired[row].captions for row in said]
    evaluations = [
        evaluate(captions, truth, metrics=metrics, vectors=vectors)
        for captions in zip(*said.values(), strict=True)
    ]
    per_clip = {
        (row, system): _of_clip(record)
        for system, evaluation in enumerate(evaluations)
        for row, record in zip(said, evaluation.per_clip, strict=True)
    }
    return Scoring(evaluations, paired, per_clip)


def _of_clip(record: Mapping[str, Any]) -> ClipScores:
    scores = {LABELS[key]: record[key] for key in _FOR_EACH_CLIP if record.get(key) is not None}
    # COAHA also names synonyms of the references' words, so faithfulness's list comes first.
    by_coaha = [*record.get("hallucinated_objects", ()), *record.get("hallucinated_actions", ())]
    return ClipScores(scores, record.get("unsupported", by_coaha))
