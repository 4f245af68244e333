"""What an evaluation finds, and how it reads as JSON or as a table."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from clipsay.metrics.suite import LABELS

Interval = tuple[float, float]


@dataclass(frozen=True)
class Comparison:
    """One score of a second system on the same clips."""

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
    clips: int
    signature: str
    keys: Sequence[str] = field(repr=False)  # The scores that were asked for.
    intervals: Mapping[str, Interval] = field(repr=False)  # 95%. One clip has none.
    against: Mapping[str, Comparison] = field(repr=False)  # Empty without a second system.
    per_clip: Sequence[Mapping[str, Any]] = field(repr=False)  # The id, scores and words at fault.
    notes: Sequence[str]  # What was left out, and why.

    def as_dict(self) -> dict[str, Any]:
        """Everything but `per_clip`, as plain data for JSON."""
        data = {key: getattr(self, key) for key in [*self.keys, "clips", "signature", "intervals"]}
        if self.against:
            data["against"] = {key: asdict(other) for key, other in self.against.items()}
        return data | {"notes": list(self.notes)}

    def __str__(self) -> str:
        header = ["", "Score", "95% interval"]
        if self.against:
            header += ["Against", "Difference", "95% interval", "p"]
        rows = [header, *map(self._cells, self.keys)]
        rows = [row + [""] * (len(header) - len(row)) for row in rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join([label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()
            for label, *cells in rows
        ]
        lines.append("")
        if "coaha" in self.keys:
            lines.append("OH, AH, COAHA: hallucinated objects, actions and both; lower is better.")
        return "\n".join([*lines, f"Clips: {self.clips}", f"Signature: {self.signature}"])

    def _cells(self, key: str) -> list[str]:
        if (score := getattr(self, key)) is None:
            return [LABELS[key], "undefined"]
        cells = [LABELS[key], f"{score:.2f}", _span(self.intervals.get(key))]
        if other := self.against.get(key):
            cells += [f"{other.score:.2f}", f"{other.difference:+.2f}"]
            cells += [_span(other.interval), f"{other.p:.3f}"]
        return cells


def _span(interval: Interval | None) -> str:
    return f"{interval[0]:.2f} to {interval[1]:.2f}" if interval else ""
