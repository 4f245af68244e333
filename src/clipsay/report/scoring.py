"""Each system's scores against references, on the clips that every system has described."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from clipsay.datasets import Clip, pair
from clipsay.errors import DatasetError
from clipsay.metrics.evaluation import evaluate
from clipsay.metrics.results import Evaluation
from clipsay.metrics.suite import METRICS
from clipsay.report.captions import Row, bare_clips, has_video

LABELS = {key: label for metric in METRICS.values() for key, label in metric.labels.items()}
_FOR_EACH_CLIP = ("cider", "coaha", "faithfulness")


@dataclass(frozen=True)
class ClipScores:
    scores: Mapping[str, float]  # By label.
    hallucinated: Sequence[str]


@dataclass(frozen=True)
class Scoring:
    evaluations: Sequence[Evaluation]  # For each system.
    references: Mapping[str, Sequence[str]]  # By a row's id.
    per_clip: Mapping[tuple[str, int], ClipScores]  # By a row's id and a system.


def score(
    rows: Sequence[Row],
    systems: int,
    references: Sequence[Clip],
    metrics: str | None,
    vectors: Path | None,
) -> Scoring:
    """A row with no video of its own also gains that of its references."""
    paired = {own.id: other for own, other in pair(bare_clips(rows), references, subset=True)}
    said = {}
    for row in rows:
        if reference := paired.get(row.clip.id):
            if not has_video(row.clip) and has_video(reference):
                span = row.clip if row.clip.has_span else reference
                row.clip = replace(row.clip, video=reference.video, start=span.start, end=span.end)
            captioned = [each for each in row.said if each.caption is not None]
            if [each.system for each in captioned] == list(range(systems)):
                said[row.clip.id] = [each.caption or "" for each in captioned]
    if not said:
        raise DatasetError("no clip has references and exactly one caption in each file")

    truth = {name: paired[name].captions for name in said}
    evaluations = [
        evaluate(dict(zip(said, captions, strict=True)), truth, metrics=metrics, vectors=vectors)
        for captions in zip(*said.values(), strict=True)
    ]
    per_clip = {
        (name, system): _of_clip(record)
        for system, evaluation in enumerate(evaluations)
        for name, record in zip(said, evaluation.per_clip, strict=True)
    }
    return Scoring(evaluations, {name: clip.captions for name, clip in paired.items()}, per_clip)


def _of_clip(record: Mapping[str, Any]) -> ClipScores:
    scores = {LABELS[key]: record[key] for key in _FOR_EACH_CLIP if record.get(key) is not None}
    # COAHA also names synonyms of the references' words, so faithfulness's list comes first.
    by_coaha = [*record.get("hallucinated_objects", ()), *record.get("hallucinated_actions", ())]
    return ClipScores(scores, record.get("unsupported", by_coaha))
