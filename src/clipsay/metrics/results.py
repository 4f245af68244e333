"""What an evaluation finds, and how it reads as JSON or as a table."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, get_args

from clipsay.errors import UsageError
from clipsay.metrics.suite import LABELS
from clipsay.metrics.tables import Style, render

Interval = tuple[float, float]

_ABOUT_COAHA = "OH, AH, COAHA: hallucinated objects, actions and both; lower is better."


@dataclass(frozen=True)
class Comparison:
    """One score of another system on the same clips."""

    score: float
    difference: float  # The first system's score minus this one.
    interval: Interval | None  # Of the difference.
    p: float  # The chance of a difference this large, either way, between equal systems.


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """Scores times 100. One that was not asked for, or is undefined, is None."""

    bleu1: float | None = None
    bleu2: float | None = None
    bleu3: float | None = None
    bleu4: float | None = None
    meteor: float | None = None
    rouge_l: float | None = None
    cider: float | None = None
    oh: float | None = None
    ah: float | None = None
    coaha: float | None = None
    faithfulness: float | None = None
    coverage: float | None = None
    precision: float | None = None  # These two are of segments that are paired by overlap.
    recall: float | None = None
    clips: int  # Videos, if segments are paired by overlap.
    signature: str
    name: str = field(compare=False)  # The system's.
    keys: Sequence[str] = field(repr=False)  # The scores that were asked for.
    intervals: Mapping[str, Interval] = field(repr=False)  # 95%. One clip has none.
    comparisons: Mapping[str, Mapping[str, Comparison]] = field(repr=False)  # By system and key.
    by_overlap: Mapping[float, Mapping[str, float]] = field(repr=False)  # By threshold and key.
    per_clip: Sequence[Mapping[str, Any]] = field(repr=False)  # The id, scores and words at fault.
    notes: Sequence[str]  # What was left out, and why.

    @property
    def against(self) -> Mapping[str, Comparison]:
        """The comparison with the first other system, if there is one."""
        return next(iter(self.comparisons.values()), {})

    def as_dict(self) -> dict[str, Any]:
        """Everything but `per_clip`, as plain data for JSON."""
        data = {key: getattr(self, key) for key in [*self.keys, "clips", "signature", "intervals"]}
        if self.comparisons:
            others = {
                name: {key: asdict(each) for key, each in scores.items()}
                for name, scores in self.comparisons.items()
            }
            first = next(iter(others.values()))
            data |= {"name": self.name, "against": first, "comparisons": others}
        if self.by_overlap:
            data["by_overlap"] = {str(at): dict(scores) for at, scores in self.by_overlap.items()}
        return data | {"notes": list(self.notes)}

    def table(self, format: Style = "text") -> str:
        """The scores in plain text, Markdown or LaTeX, with the signature below them."""
        if format not in get_args(Style):
            raise UsageError(f"a table's format is text, markdown or latex, not {format!r}")
        header = ["", self.name, "95% interval"]
        for name in self.comparisons:
            header += [name, "Difference", "95% interval", "p"]
        rows = [header, *map(self._cells, self.keys)]
        tables = [[row + [""] * (len(header) - len(row)) for row in rows]]
        if self.by_overlap:
            tables.append(self._overlap_rows())
        remarks = [f"{'Videos' if self.by_overlap else 'Clips'}: {self.clips}"]
        if "coaha" in self.keys:
            remarks.insert(0, _ABOUT_COAHA)
        return render(tables, [*remarks, f"Signature: {self.signature}"], format)

    def __str__(self) -> str:
        return self.table()

    def _cells(self, key: str) -> list[str]:
        if (score := getattr(self, key)) is None:
            return [LABELS[key], "undefined"]
        cells = [LABELS[key], f"{score:.2f}", _span(self.intervals.get(key))]
        for other in (scores[key] for scores in self.comparisons.values()):
            cells += [f"{other.score:.2f}", f"{other.difference:+.2f}"]
            cells += [_span(other.interval), f"{other.p:.3f}"]
        return cells

    def _overlap_rows(self) -> list[list[str]]:
        columns = self.by_overlap.values()
        return [
            [self.name, *(f"tIoU {threshold}" for threshold in self.by_overlap)],
            *(
                [LABELS[key], *(f"{scores[key]:.2f}" for scores in columns)]
                for key in next(iter(columns))
            ),
        ]


def _span(interval: Interval | None) -> str:
    return f"{interval[0]:.2f} to {interval[1]:.2f}" if interval else ""
