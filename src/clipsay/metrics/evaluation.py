"""Scores predictions against references, with intervals, a paired test and a signature."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import clipsay
from clipsay.errors import DatasetError, UsageError
from clipsay.metrics import cider
from clipsay.metrics.inputs import FilePath, Source, in_step, read_clips, read_references
from clipsay.metrics.meteor import tables
from clipsay.metrics.ngrams import Floats
from clipsay.metrics.results import Comparison, Evaluation, Interval
from clipsay.metrics.significance import RESAMPLES, bootstrap_totals, interval, p_values
from clipsay.metrics.suite import METRICS, Measurement, System, Truth
from clipsay.text.tokens import TOKENISER

# A run of Thai, kana or Chinese characters that is too long to be one word.
_UNSPACED = re.compile("[\u0e00-\u0e7f]{20}|[\u3040-\u30ff\u4e00-\u9fff]{8}")


def evaluate(
    predictions: Source,
    references: Source,
    *,
    metrics: str | Iterable[str] | None = None,
    against: Source | None = None,
    split: str | None = None,
    ids: FilePath | None = None,
    subset: bool = False,
    corpus: Source | None = None,
    vectors: FilePath | None = None,
    seed: int = 0,
) -> Evaluation:
    """Scores captions. Each source is a file, a mapping from id to captions, or a list by clip.

    `metrics` defaults to all that are installed. `against` is a second system to compare with.
    `split` and `ids` choose and name the references' clips, and `subset` allows clips that only
    one side has. `corpus` gives CIDEr its document frequencies, and `vectors` COAHA its fastText
    file. `seed` drives the resampling.
    """
    names = _chosen(metrics)
    for option, value, metric in [("corpus", corpus, "cider"), ("vectors", vectors, "coaha")]:
        if value is not None and metric not in names:
            raise UsageError(f"--{option} is for {metric}, which is not among the metrics")

    everything = read_references(references, split, ids)
    sources = [predictions] if against is None else [predictions, against]
    clips, captions = in_step(sources, everything, subset)
    systems = list(map(System, captions))
    truth = Truth(
        [clip.captions for clip in clips],
        None if corpus is None else _corpus(corpus),
        None if vectors is None else Path(vectors),
    )

    notes = [f"Scored {len(clips)} of the {len(everything)} clips."] if subset else []
    if any(map(_UNSPACED.search, captions[0])):
        notes.append("Scores count words: put spaces between those of Chinese, Japanese or Thai.")
    keys = [key for name in names for key in METRICS[name].labels]
    if "cider" in names and corpus is None and len(clips) < 2:
        names.remove("cider")
        notes.append(f"{cider.UNDEFINED}. Name a corpus to count them in with --corpus.")

    measured = {
        name: [METRICS[name].measure(system, truth) for system in systems] for name in names
    }
    per_clip = [{"id": clip.id} | dict.fromkeys(keys) for clip in clips]
    scores: dict[str, Any] = {}
    intervals: dict[str, Interval] = {}
    comparisons: dict[str, Comparison] = {}
    for name, (ours, *others) in measured.items():
        own_keys = list(METRICS[name].labels)
        scores.update(zip(own_keys, _total(ours).tolist(), strict=True))
        if len(clips) > 1:
            intervals |= _intervals(own_keys, _resampled(ours, seed))
        for theirs in others:
            comparisons |= _compared(own_keys, ours, theirs, seed)
        _add_to_clips(per_clip, own_keys, ours)
    return Evaluation(
        **scores,
        clips=len(clips),
        signature=_signature(measured, seed),
        keys=keys,
        intervals=intervals,
        against=comparisons,
        per_clip=per_clip,
        notes=notes,
    )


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


def _signature(measured: Mapping[str, Sequence[Measurement]], seed: int) -> str:
    fields = {"clipsay": clipsay.__version__, "tok": TOKENISER}
    fields |= {name: each[0].signature.replace("|", ",") for name, each in measured.items()}
    fields["resamples"] = f"{RESAMPLES},seed={seed}"
    return "|".join(f"{name}:{value}" for name, value in fields.items())
