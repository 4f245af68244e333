"""Learning curves from runs' logs, and the papers' figures from their models at work."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

from clipsay.datasets import Clip
from clipsay.errors import DatasetError
from clipsay.models.folder import ModelFolder
from clipsay.report.charts import Chart
from clipsay.report.pages import without_roots
from clipsay.report.runs import Run
from clipsay.report.stills import Still, take_stills
from clipsay.text.sentences import is_english
from clipsay.text.tagging import content_words
from clipsay.video import Decoder

if TYPE_CHECKING:
    from clipsay.models.recurrent.tracing import Trace

MOST_CLIPS, _EXAMPLES, _SIDE = 500, 3, 128
_LEAST_SHARE = 0.1  # Of the captions. A position that fewer reach has too noisy a mean.
_NOT_CURVES = ("epoch", "steps", "seconds", "practised", "kept")
_TITLES = {
    "cider": "Validation CIDEr",
    "loss": "Training loss",
    "discriminator_rate": "The discriminator's accuracy",
    "reward_rate": "Reward in practice",
    "video_rate": "Share of frames that open a chunk",
    "phrase_rate": "Share of words that end a phrase",
}


@dataclass(frozen=True)
class GateMeans:
    words: int
    source: float
    target: float


@dataclass(frozen=True)
class Example:
    name: str
    trace: "Trace"
    frames: Sequence[Still]  # Those that the model read; none without the video.


@dataclass(frozen=True)
class RunAnalysis:
    """One run's model on the validation clips."""

    clips: int
    confidence: Mapping[int, float]  # By position, from 1.
    gates: Mapping[str, GateMeans]  # By kind of word.
    examples: Sequence[Example]


def learning_curves(runs: Sequence[Run]) -> list[Chart]:
    logged = (key for run in runs for record in run.log for key in record)
    charts = []
    for key in dict.fromkeys(["cider", "loss", *logged]):
        lines = {
            place: line
            for place, run in enumerate(runs)
            if (line := {int(record["epoch"]): record[key] for record in run.log if key in record})
        }
        if key not in _NOT_CURVES:
            charts.append(Chart(_TITLES.get(key, f"Loss term: {key}"), "Epoch", lines))
    return charts


def confidence_chart(studies: Mapping[int, RunAnalysis]) -> Chart:
    lines = {place: study.confidence for place, study in studies.items()}
    return Chart("Mean probability of the word written", "Position", lines)


def study(run: Run, clips: Sequence[Clip], features: Mapping[str, Path]) -> RunAnalysis | None:
    """None but for the papers' models, which have gates and attention over frames."""
    folder = ModelFolder.open(run.folder)
    if not folder.config.network.is_recurrent:
        return None
    files = {} if folder.config.recipe.streams else features
    folder.require_streams(files)

    from clipsay.models.recurrent.tracing import trace_clips
    from clipsay.training.options import open_store

    clips = clips[:: -(-len(clips) // MOST_CLIPS)]
    store = open_store(folder.config.recipe, files, "cpu", None)
    if faults := store.faults(clips, folder.config.widths) or store.fill(clips):
        raise DatasetError(f"{len(faults)} of the clips cannot be read; the first: {faults[0]}")
    traces = trace_clips(folder, clips, store)
    gates = _gate_means(traces) if is_english(folder.config.words) else {}
    shorten = without_roots(clip.id for clip in clips)
    with closing(Decoder()) as decoder:
        shown = zip(clips[:_EXAMPLES], traces, strict=False)
        examples = [
            Example(
                shorten(clip.id), trace, take_stills(decoder, clip, _SIDE, count=trace.frames).strip
            )
            for clip, trace in shown
        ]
    return RunAnalysis(len(clips), _confidence(traces), gates, examples)


def _confidence(traces: Sequence["Trace"]) -> dict[int, float]:
    means = {}
    for at in range(max(len(trace.words) for trace in traces)):
        reached = [trace.confidence[at] for trace in traces if at < len(trace.words)]
        if len(reached) >= _LEAST_SHARE * len(traces):
            means[at + 1] = fmean(reached)
    return means


def _gate_means(traces: Sequence["Trace"]) -> dict[str, GateMeans]:
    kinds: dict[str, list[tuple[float, float]]] = {"Visual": [], "Other": []}
    for trace in traces:
        visual = {word.start for word in content_words(" ".join(trace.words))}
        starts = accumulate((len(word) + 1 for word in trace.words), initial=0)
        for start, source, target in zip(starts, trace.source, trace.target, strict=False):
            kinds["Visual" if start in visual else "Other"].append((source, target))
    return {
        kind: GateMeans(len(gates), *map(fmean, zip(*gates, strict=True)))
        for kind, gates in kinds.items()
        if gates
    }
