"""Rows of captions to cards, with their frames."""

from collections.abc import Callable, Sequence

from clipsay.datasets.messages import counted
from clipsay.datasets.names import composed
from clipsay.datasets.videos import has_video
from clipsay.progress import notice
from clipsay.report.captions import Row, SystemCaption
from clipsay.report.cards import CaptionView, Card, evidence_times, pieces
from clipsay.report.pages import without_roots
from clipsay.report.scoring import ClipScores, Scoring
from clipsay.report.stills import illustrated, take_stills
from clipsay.results import Word
from clipsay.video import Decoder

_UNSCORED = ClipScores({}, None)


def gallery(rows: Sequence[Row], scoring: Scoring) -> list[Card]:
    shorten = without_roots((row.clip.id for row in rows), (str(row.clip.video) for row in rows))

    def card(row: Row, decoder: Decoder, side: int) -> Card:
        clip, said = row.clip, sorted(row.said, key=lambda each: each.system)
        sayings = [_saying(s, scoring.per_caption.get(s, _UNSCORED), shorten) for s in said]
        stills = take_stills(decoder, clip, side, evidence_times(sayings))
        references = row.reference.captions if row.reference else ()
        return Card(shorten(clip.names[0]), clip.start, clip.end, sayings, stills, references)

    cards = illustrated(rows, card)
    if blind := [card.name for card in cards if not card.stills.strip]:
        are_found = all(has_video(row.clip) for row in rows)
        advice = "" if are_found else "; if the videos are elsewhere, give --videos DIR"
        notice(f"clipsay: {counted(blind, 'clip', 'shown without frames')}{advice}")
    return cards


def _saying(said: SystemCaption, scored: ClipScores, shorten: Callable[[str], str]) -> CaptionView:
    verdict, note = said.verdict, said.error or said.verdict.warning
    words = [Word(composed(each.word), each.support, each.time) for each in verdict.words]
    parts = pieces(said.caption or "", words, scored.hallucinated or ())
    note, compared = note and shorten(note), scored.hallucinated is not None
    return CaptionView(parts, verdict.support, note, said.system, scored.scores, compared)
