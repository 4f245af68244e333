"""A clip as both pages draw it: its frames, and what each system said of it."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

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
class Saying:
    pieces: Sequence[Piece]  # Together, the caption.
    support: float | None = None
    note: str | None = None  # An error or a warning.
    system: int = 0
    scores: Mapping[str, float] = field(default_factory=dict)  # By label.


@dataclass(frozen=True)
class Card:
    name: str
    start: float | None
    end: float | None
    sayings: Sequence[Saying]
    stills: Stills
    references: Sequence[str] = ()


def pieces(caption: str, words: Sequence[Word], hallucinated: Collection[str] = ()) -> list[Piece]:
    """`words` are in the caption's order. One that the caption lacks is left out."""
    marked: dict[tuple[int, int], Word] = {}
    at = 0
    for word in words:
        if place := next(iter(_places(word.word, caption, at)), None):
            marked[place], at = word, place[1]
    for text in hallucinated:
        for place in _places(text, caption):
            marked.setdefault(place, Word(text, None, None))

    found, at = [], 0
    for (start, end), word in sorted(marked.items()):
        if start >= at:
            wrong = word.word in hallucinated
            found += [Piece(caption[at:start]), Piece(word.word, word.support, word.time, wrong)]
            at = end
    return [piece for piece in [*found, Piece(caption[at:])] if piece.text]


def evidence_times(sayings: Sequence[Saying]) -> set[float]:
    return {piece.time for each in sayings for piece in each.pieces if piece.time is not None}


def _places(word: str, caption: str, start: int = 0) -> list[tuple[int, int]]:
    whole_word = re.compile(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])")
    return [match.span() for match in whole_word.finditer(caption, start)]
