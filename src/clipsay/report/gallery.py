"""Rows of captions to cards, with their frames."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from os import cpu_count

from clipsay.captioning.results import Word
from clipsay.datasets.messages import counted
from clipsay.datasets.names import composed
from clipsay.progress import notice, track
from clipsay.report.captions import Row, Said
from clipsay.report.cards import Card, Saying, evidence_times, pieces
from clipsay.report.scoring import ClipScores, Scoring
from clipsay.report.stills import side_for, take_stills
from clipsay.video import Decoder

_MOST_DECODERS = 8
_UNSCORED = ClipScores({}, ())


def gallery(rows: Sequence[Row], scoring: Scoring) -> list[Card]:
    pool = ThreadPoolExecutor(min(cpu_count() or 1, _MOST_DECODERS))
    with closing(Decoder()) as decoder:
        try:
            cards = pool.map(partial(_card, decoder, side_for(len(rows)), scoring), rows)
            done = list(track(cards, "Taking frames", len(rows)))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
    if blind := [card.name for card in done if not card.stills.strip]:
        fault = counted(blind, "clip", "shown without frames")
        notice(f"clipsay: {fault}; if the videos are elsewhere, give --videos DIR")
    return done


def _card(decoder: Decoder, side: int, scoring: Scoring, row: Row) -> Card:
    clip = row.clip
    sayings = [
        _saying(said, scoring.per_clip.get((clip.id, said.system), _UNSCORED)) for said in row.said
    ]
    stills = take_stills(decoder, clip, side, evidence_times(sayings))
    references = scoring.references.get(clip.id, ())
    return Card(clip.names[0], clip.start, clip.end, sayings, stills, references)


def _saying(said: Said, scored: ClipScores) -> Saying:
    verdict = said.verdict
    words = [Word(composed(each.word), each.support, each.time) for each in verdict.words]
    parts = pieces(said.caption or "", words, scored.hallucinated)
    return Saying(parts, verdict.support, said.error or verdict.warning, said.system, scored.scores)
