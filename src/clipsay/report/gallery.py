"""Rows of captions to cards, with their frames."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from os import cpu_count

from clipsay.datasets import Clip
from clipsay.datasets.messages import counted
from clipsay.datasets.names import composed
from clipsay.datasets.videos import has_video
from clipsay.progress import notice, track
from clipsay.report.captions import Row, Said
from clipsay.report.cards import Card, Saying, evidence_times, pieces
from clipsay.report.names import without_roots
from clipsay.report.scoring import ClipScores, Scoring
from clipsay.report.stills import side_for, take_stills
from clipsay.results import Word
from clipsay.video import Decoder

_MOST_DECODERS = 8
_UNSCORED = ClipScores({}, ())


def gallery(rows: Sequence[Row], scoring: Scoring) -> list[Card]:
    clips = [_with_video(row.clip, scoring.references.get(row)) for row in rows]
    shorten = without_roots((row.clip.id for row in rows), (str(row.clip.video) for row in rows))

    def card(row: Row, clip: Clip) -> Card:
        sayings = [
            _saying(said, scoring.per_clip.get((row, said.system), _UNSCORED), shorten)
            for said in row.said
        ]
        stills = take_stills(decoder, clip, side_for(len(rows)), evidence_times(sayings))
        references = scoring.references[row].captions if row in scoring.references else ()
        return Card(shorten(clip.names[0]), clip.start, clip.end, sayings, stills, references)

    pool = ThreadPoolExecutor(min(cpu_count() or 1, _MOST_DECODERS))
    with closing(Decoder()) as decoder:
        try:
            cards = list(track(pool.map(card, rows, clips), "Taking frames", len(rows)))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
    if blind := [card.name for card in cards if not card.stills.strip]:
        advice = (
            "" if all(map(has_video, clips)) else "; if the videos are elsewhere, give --videos DIR"
        )
        notice(f"clipsay: {counted(blind, 'clip', 'shown without frames')}{advice}")
    return cards


def _with_video(clip: Clip, reference: Clip | None) -> Clip:
    """A clip with no video of its own takes that of its references."""
    if has_video(clip) or not reference or not has_video(reference):
        return clip
    span = clip if clip.has_span else reference
    return replace(clip, video=reference.video, start=span.start, end=span.end)


def _saying(said: Said, scored: ClipScores, shorten: Callable[[str], str]) -> Saying:
    verdict, note = said.verdict, said.error or said.verdict.warning
    words = [Word(composed(each.word), each.support, each.time) for each in verdict.words]
    parts = pieces(said.caption or "", words, scored.hallucinated)
    return Saying(parts, verdict.support, note and shorten(note), said.system, scored.scores)
