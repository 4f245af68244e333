"""What the templates are given: one section on captions, and one on training runs."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path

from clipsay.datasets import Clip
from clipsay.datasets.names import short_names
from clipsay.metrics.results import Evaluation
from clipsay.progress import notice
from clipsay.report.captions import Row
from clipsay.report.cards import CaptionView, Card, Piece
from clipsay.report.charts import Chart
from clipsay.report.figures import RunAnalysis, confidence_chart, learning_curves, study
from clipsay.report.gallery import gallery
from clipsay.report.pages import without_roots
from clipsay.report.runs import Run, differences
from clipsay.report.scoring import Scoring


@dataclass(frozen=True)
class Captions:
    cards: Sequence[Card]
    systems: Sequence[str] = ()  # Of the files that the cards came from, if any.
    evaluations: Sequence[Evaluation] = ()  # For each system, if there are references.
    heading: str = "Captions"
    order: str = "As in the file"

    @property
    def sayings(self) -> list[CaptionView]:
        return [saying for card in self.cards for saying in card.sayings]

    @property
    def judged(self) -> list[Piece]:
        """The words that have a support."""
        return [
            piece for each in self.sayings for piece in each.pieces if piece.support is not None
        ]

    @property
    def data(self) -> dict[str, object]:
        """As the page's script reads it."""
        cards = list(map(asdict, self.cards))
        return {"systems": self.systems, "referenced": bool(self.evaluations), "cards": cards}


@dataclass(frozen=True)
class Training:
    runs: Sequence[Run]
    names: Sequence[str]
    strategies: Sequence[str]
    differences: Mapping[str, Sequence[str]]  # By setting, each run's value.
    curves: Sequence[Chart]  # Validation CIDEr and the loss come first.
    has_clips: bool
    studies: Mapping[int, RunAnalysis]  # By a run's place.
    confidence: Chart


def captions_section(files: Sequence[Path], rows: Sequence[Row], scoring: Scoring) -> Captions:
    return Captions(gallery(rows, scoring), short_names(files), scoring.evaluations)


def training_section(
    runs: Sequence[Run], clips: Sequence[Clip], features: Mapping[str, Path]
) -> Training:
    studies = {}
    if clips:
        each = (study(run, clips, features) for run in runs)
        studies = {place: found for place, found in enumerate(each) if found}
    else:
        notice("For the gates, confidence and attention too, give --val DATASET.")
    names, differing = short_names([run.folder for run in runs]), differences(runs)
    shorten = without_roots(chain(*differing.values()))
    return Training(
        runs,
        names,
        [f"{name} ({run.strategy})" for name, run in zip(names, runs, strict=True)],
        {key: list(map(shorten, values)) for key, values in differing.items()},
        learning_curves(runs),
        bool(clips),
        studies,
        confidence_chart(studies),
    )
