"""A clip as both pages draw it: its frames, and what each system said of it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from clipsay.checking.places import Place, word_places
from clipsay.report.stills import Stills
from clipsay.results import Word


@dataclass(frozen=True)
class Piece:
    """A word that something is known about, or the text between two such."""

    text: str
    support: float | None = None
    time: float | None = None
    hallucinated: bool = False  # The references do not bear it out.


@dataclass(frozen=True)
class CaptionView:
    pieces: Sequence[Piece]  # Together, the caption.
    support: float | None = None
    note: str | None = None  # An error or a warning.
    system: int = 0
    scores: Mapping[str, float] = field(default_factory=dict)  # By label.
    compared: bool = False  # Its words were looked for in references.
    spans: Sequence[tuple[float, float]] = ()  # Of a label: when it is seen, and frames of that.
    stills: Stills | None = None


@dataclass(frozen=True)
class Card:
    name: str
    start: float | None
    end: float | None
    sayings: Sequence[CaptionView]
    stills: Stills
    references: Sequence[str] = ()
    remark: str | None = None  # The filter does not read it.


def pieces(
    caption: str, words: Sequence[Word], hallucinated: Collection[Place] = ()
) -> list[Piece]:
    """`words` are in the caption's order. One that the caption lacks is left out."""
    marked = dict.fromkeys(hallucinated, Word("", None, None)) | word_places(caption, words)
    found, at = [], 0
    for (start, end), word in sorted(marked.items()):
        if start >= at:
            piece = Piece(caption[start:end], word.support, word.time, (start, end) in hallucinated)
            found += [Piece(caption[at:start]), piece]
            at = end
    return [piece for piece in [*found, Piece(caption[at:])] if piece.text]


def evidence_times(sayings: Sequence[CaptionView]) -> set[float]:
    return {piece.time for each in sayings for piece in each.pieces if piece.time is not None}
