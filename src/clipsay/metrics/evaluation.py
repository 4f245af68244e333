"""Scores predictions against references, with intervals, a paired test and a signature."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import clipsay
from clipsay.arguments import checked
from clipsay.datasets import Clip, pair
from clipsay.datasets.segments import pair_videos, segments_differ
from clipsay.errors import DatasetError, UsageError
from clipsay.metrics import cider
from clipsay.metrics.dense import DenseScorer
from clipsay.metrics.inputs import (
    FilePath,
    Source,
    in_step,
    other_systems,
    read_clips,
    read_references,
    require_captions,
    system_names,
)
from clipsay.metrics.meteor import tables
from clipsay.metrics.ngrams import Floats
from clipsay.metrics.results import Comparison, Evaluation, Interval
from clipsay.metrics.significance import RESAMPLES, bootstrap_totals, interval, p_values
from clipsay.metrics.suite import METRICS, SEGMENT_LABELS, Measurement, ReferenceSet, System
from clipsay.text.tokens import TOKENISER, by_characters, has_unspaced, tokeniser_for

_HALLUCINATION = ("coaha", "faithfulness")


@dataclass(frozen=True)
class _Paired:
    """Every system beside the references, clip by clip or video by video."""

    ids: Sequence[str]
    truth: ReferenceSet
    measures: Sequence[Callable[[str], Measurement]]  # For each system, from a metric's name.


@checked
def evaluate(
    predictions: Source,
    references: Source,
    *,
    metrics: str | Iterable[str] | None = None,
    against: Source | Sequence[Source] | None = None,
    names: Sequence[str] | None = None,
    split: str | None = None,
    ids: FilePath | None = None,
    subset: bool = False,
    corpus: Source | None = None,
    vectors: FilePath | None = None,
    seed: int = 0,
) -> Evaluation:
    """Scores captions. Each source is a path, a mapping from id to captions, or a list by clip.

    `metrics` defaults to all that are installed. `against` is another system, or a list of them,
    to compare with, and `names` are every system's in the table. `split` and `ids` choose and name
    the references' clips, and `subset` allows clips that only one side has. `corpus` gives CIDEr
    its document frequencies, and `vectors` COAHA its fastText file. `seed` drives the resampling.
    """
    asked = _chosen(metrics)
    for option, value, metric in [("corpus", corpus, "cider"), ("vectors", vectors, "coaha")]:
        if value is not None and metric not in asked:
            raise UsageError(f"--{option} is for {metric}, which is not among the metrics")
    sources = [predictions, *other_systems(against)]
    names = system_names(sources, names)

    everything = read_references(references, split, ids)
    systems = [(source, read_clips(source)) for source in sources]
    settings = ReferenceSet(
        (), None if corpus is None else _corpus(corpus), None if vectors is None else Path(vectors)
    )
    dense = any(segments_differ(clips, everything, subset) for _, clips in systems)
    if not (dense or subset):
        require_captions(references, everything)
    paired = (_by_overlap if dense else _by_clip)(systems, everything, settings, subset)

    notes = []
    if dense:
        asked.append("segments")
        notes.append("The segments differ from the references', so they are paired by overlap.")
    if subset:
        whole = "of the videos, those both have" if dense else f"of the {len(everything)} clips"
        notes.append(f"Scored {len(paired.ids)} {whole}.")
    undefined = _undefined(asked, paired, dense)
    notes += dict.fromkeys(undefined.values())
    if metrics is None:
        asked = [name for name in asked if name not in undefined or name not in _HALLUCINATION]
    measured = {
        name: [measure(name) for measure in paired.measures]
        for name in asked
        if name not in undefined
    }
    keys = [key for name in asked for key in _keys(name)]
    return _summary(measured, paired, keys, names, notes, seed)


def _by_clip(
    systems: Sequence[tuple[Source, Sequence[Clip]]],
    references: Sequence[Clip],
    settings: ReferenceSet,
    subset: bool,
) -> _Paired:
    clips, predicted = in_step(systems, partial(pair, references=references, subset=subset))
    said = [[clip.captions[0] for clip in system] for system in predicted]
    truth = _truth(settings, [clip.captions for clip in clips], said)

    def measure(system: System, name: str) -> Measurement:
        return METRICS[name].measure(system, truth)

    measures = [partial(measure, System(captions)) for captions in said]
    return _Paired([clip.id for clip in clips], truth, measures)


def _by_overlap(
    systems: Sequence[tuple[Source, Sequence[Clip]]],
    references: Sequence[Clip],
    settings: ReferenceSet,
    subset: bool,
) -> _Paired:
    videos, predicted = in_step(systems, partial(pair_videos, references=references, subset=subset))
    said = [[each.caption for video in system for each in video.segments] for system in predicted]
    truth = _truth(settings, [[each.caption for each in video.segments] for video in videos], said)
    measures = [DenseScorer(system, videos, truth).measure for system in predicted]
    return _Paired([video.id for video in videos], truth, measures)


def _truth(
    settings: ReferenceSet, references: Sequence[Sequence[str]], said: Sequence[Sequence[str]]
) -> ReferenceSet:
    return replace(settings, captions=references, forced_tokeniser=tokeniser_for(references, *said))


def _undefined(asked: Sequence[str], paired: _Paired, dense: bool) -> dict[str, str]:
    """The metrics that would mean nothing here, each with the reason."""
    reasons = {}
    if dense or has_unspaced(paired.truth.captions):
        need = "segments with the references' own times" if dense else "English captions"
        reasons = dict.fromkeys(_HALLUCINATION, f"COAHA and faithfulness need {need}.")
    if not dense and paired.truth.corpus is None and len(paired.ids) < 2:
        reasons["cider"] = f"{cider.UNDEFINED}. Name a corpus to count them in with --corpus."
    return {name: reasons[name] for name in asked if name in reasons}


def _summary(
    measured: Mapping[str, Sequence[Measurement]],
    paired: _Paired,
    keys: Sequence[str],
    names: Sequence[str],
    notes: Sequence[str],
    seed: int,
) -> Evaluation:
    per_clip = [{"id": name} | dict.fromkeys(keys) for name in paired.ids]
    scores: dict[str, Any] = {}
    intervals: dict[str, Interval] = {}
    comparisons: dict[str, dict[str, Comparison]] = {name: {} for name in names[1:]}
    by_overlap: dict[float, dict[str, float]] = {}
    for metric, (ours, *others) in measured.items():
        own_keys = _keys(metric)
        scores.update(zip(own_keys, _total(ours).tolist(), strict=True))
        if len(paired.ids) > 1:
            intervals |= _intervals(own_keys, _resampled(ours, seed))
        for name, theirs in zip(names[1:], others, strict=True):
            comparisons[name] |= _compared(own_keys, ours, theirs, seed)
        for threshold, values in ours.by_overlap.items():
            by_overlap.setdefault(threshold, {}).update(zip(own_keys, values, strict=True))
        _add_to_clips(per_clip, own_keys, ours)
    return Evaluation(
        **scores,
        clips=len(paired.ids),
        signature=_signature(measured, paired.truth, seed),
        name=names[0],
        keys=keys,
        intervals=intervals,
        comparisons=comparisons,
        by_overlap=by_overlap,
        per_clip=per_clip,
        notes=notes,
    )


def _keys(metric: str) -> list[str]:
    return list(SEGMENT_LABELS if metric == "segments" else METRICS[metric].labels)


def _chosen(metrics: str | Iterable[str] | None) -> list[str]:
    if metrics is None:
        return [name for name in METRICS if name != "meteor" or tables.installed()]
    listed = metrics if isinstance(metrics, str) else ",".join(metrics)
    asked = listed.replace(",", " ").lower().split()
    # A score's key or label, such as bleu4 or ROUGE-L, asks for the metric that gives it.
    meanings = {
        spelling.lower(): name
        for name, metric in METRICS.items()
        for spelling in [name, *metric.labels, *metric.labels.values()]
    }
    for word in asked or [""]:
        if word not in meanings:
            raise UsageError(f"no metric is called {word!r}: choose from {', '.join(METRICS)}")
    names = [name for name in METRICS if name in map(meanings.get, asked)]
    if "meteor" in names and not tables.installed():
        raise UsageError(tables.HOW_TO_INSTALL)
    return names


def _corpus(source: Source) -> list[tuple[str, ...]]:
    clips = [clip.captions for clip in read_clips(source) if clip.captions]
    if len(clips) < 2:
        raise DatasetError(f"the corpus has too few clips with captions. {cider.UNDEFINED}")
    return clips


def _total(measurement: Measurement) -> Floats:
    return measurement.score(measurement.rows.sum(axis=0))


def _resampled(measurement: Measurement, seed: int) -> Floats:
    return measurement.score(bootstrap_totals(measurement.rows, seed))


def _intervals(keys: Sequence[str], resampled: Floats) -> dict[str, Interval]:
    return dict(zip(keys, map(tuple, interval(resampled).tolist()), strict=True))


def _compared(
    keys: Sequence[str], ours: Measurement, theirs: Measurement, seed: int
) -> dict[str, Comparison]:
    gaps = _resampled(ours, seed) - _resampled(theirs, seed)
    intervals = _intervals(keys, gaps) if len(ours.rows) > 1 else {}
    chances = p_values(ours.rows, theirs.rows, ours.score, seed)
    return {
        key: Comparison(float(other), float(own - other), intervals.get(key), float(p))
        for key, own, other, p in zip(keys, _total(ours), _total(theirs), chances, strict=True)
    }


def _add_to_clips(records: list[dict[str, Any]], keys: Sequence[str], ours: Measurement) -> None:
    for index, scores in enumerate(ours.score(ours.rows).tolist()):
        records[index].update(zip(keys, scores, strict=True))
        records[index].update((kind, list(each[index])) for kind, each in ours.words.items())


def _signature(
    measured: Mapping[str, Sequence[Measurement]], truth: ReferenceSet, seed: int
) -> str:
    tokens = f"{TOKENISER},characters" if truth.tokeniser is by_characters else TOKENISER
    fields = {"clipsay": clipsay.__version__, "tok": tokens}
    fields |= {name: each[0].signature.replace("|", ",") for name, each in measured.items()}
    fields["resamples"] = f"{RESAMPLES},seed={seed}"
    return "|".join(f"{name}:{value}" for name, value in fields.items())
