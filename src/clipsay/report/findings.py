"""The results of `search` and `tag` as a page of frames."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from clipsay.inputs import file_clip
from clipsay.outputs.verdicts import DOUBTFUL_BELOW
from clipsay.report.cards import CaptionView, Card, Piece
from clipsay.report.pages import without_roots
from clipsay.report.sections import Captions
from clipsay.report.stills import STRIP, Stills, illustrated, spread, take_stills
from clipsay.report.writing import write_page
from clipsay.results import Failure, Hit, Tag
from clipsay.video import Decoder

_MOST_SPANS = 8  # That get a frame.


def write_hits(results: Sequence[Hit | Failure], text: str, output: Path) -> None:
    shorten = _shortener(results)

    def card(hit: Hit | Failure, decoder: Decoder, side: int) -> Card:
        if isinstance(hit, Failure):
            return _failed(hit, shorten)
        stills = take_stills(decoder, file_clip(hit.video, hit.start, hit.end), side, [hit.time])
        said = CaptionView(
            [Piece(hit.caption)], hit.support, hit.warning, scores={"Score": hit.score}
        )
        name = shorten(hit.id or hit.video)
        return Card(name, hit.start, hit.end, [said], _with_best(stills, hit.time))

    found = any(isinstance(result, Hit) for result in results)
    heading = "Shots that match, each with its best frame outlined" if found else "No match"
    cards = Captions(illustrated(results, card), heading=heading, order="Best match first")
    write_page(output, text, cards)


def write_tags(results: Sequence[Tag | Failure], output: Path) -> None:
    shorten = _shortener(results)

    def card(own: list[Tag | Failure], decoder: Decoder, side: int) -> Card:
        if isinstance(own[0], Failure):
            return _failed(own[0], shorten)
        tags = [tag for tag in own if isinstance(tag, Tag)]
        seen = [_seen(tag, decoder, side) for tag in tags if tag.spans]
        unseen = ", ".join(_unseen(tag) for tag in tags if not tag.spans)
        remark = ". ".join(filter(None, [unseen and f"Not seen: {unseen}", tags[0].warning]))
        return Card(shorten(tags[0].id or tags[0].video), None, None, seen, Stills(), (), remark)

    videos = [list(own) for _, own in groupby(results, lambda result: (result.video, result.id))]
    cards = Captions(illustrated(videos, card), heading="Labels", order="As the videos were given")
    write_page(output, output.stem, cards)


def _seen(tag: Tag, decoder: Decoder, side: int) -> CaptionView:
    spans = spread(tag.spans, _MOST_SPANS)
    count = max(1, STRIP // len(spans))
    taken = [take_stills(decoder, file_clip(tag.video, *each), side, (), count) for each in spans]
    stills = replace(taken[0], strip=[still for each in taken for still in each.strip])
    return CaptionView([Piece(tag.label, tag.support)], stills=stills, spans=tag.spans)


def _unseen(tag: Tag) -> str:
    """Rounding must not lift its figure to the threshold."""
    return f"{tag.label} ({min(tag.support, DOUBTFUL_BELOW - 0.01):.2f})"


def _with_best(stills: Stills, time: float) -> Stills:
    """The frame at `time` takes the place of the nearest one in the strip."""
    if not stills.strip:
        return stills
    nearest = min(stills.strip, key=lambda still: abs(still.time - time))
    best = next(iter(stills.evidence), nearest)
    strip = [best if still is nearest else still for still in stills.strip]
    return Stills(strip, aspect=stills.aspect, best=best.time)


def _failed(failure: Failure, shorten: Callable[[str], str]) -> Card:
    said = CaptionView([], note=shorten(failure.error))
    return Card(shorten(failure.id or failure.video or ""), None, None, [said], Stills())


def _shortener(results: Sequence[Hit | Tag | Failure]) -> Callable[[str], str]:
    return without_roots((r.id or "" for r in results), (r.video or "" for r in results))
