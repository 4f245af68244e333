"""A result as a notebook shows it: frames of its span, above its words shaded by support."""

from collections.abc import Iterable
from html import escape

from clipsay.inputs import file_clip
from clipsay.outputs.lines import span
from clipsay.outputs.verdicts import DOUBTFUL_BELOW
from clipsay.report.cards import Piece, pieces
from clipsay.report.stills import take_stills
from clipsay.results import Caption, Failure, Hit, Tag
from clipsay.video import Decoder

_SIDE = 200  # Pixels.


def as_html(result: Caption | Hit | Tag | Failure) -> str:
    """With styles inline and see-through, as notebooks strip style sheets, and may be dark."""
    if isinstance(result, Failure):
        return _figure("", [Piece(result.error)], ["failed"])
    if isinstance(result, Tag):
        spans, words = result.spans, [Piece(result.label, result.support)]
    else:
        spans = ((result.start, result.end),)
        words = pieces(result.caption, result.words if isinstance(result, Caption) else ())
    frames = _frames(result.video, *spans[0]) if result.video and spans else ""
    support = None if result.support is None else f"support {result.support:.2f}"
    times = ", ".join(span(*each) for each in spans) or "not seen"
    return _figure(frames, words, [result.id or result.video, times, support, result.warning])


def _frames(video: str, start: float, end: float) -> str:
    """None if the file has gone."""
    with Decoder() as decoder:
        strip = take_stills(decoder, file_clip(video, start, end), _SIDE).strip
    style = "display:inline;max-width:24%;margin:0 2px 0 0"
    return "".join(
        f'<img src="{still.url}" alt="The frame at {still.time:g} s" style="{style}">'
        for still in strip
    )


def _figure(frames: str, words: Iterable[Piece], notes: Iterable[str | None]) -> str:
    # The class keeps MathJax from reading dollar signs as mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><div>{frames}</div>'
        f"<p>{''.join(map(_shaded, words))}</p>"
        f"<small>{escape(' · '.join(filter(None, notes)))}</small></div>"
    )


def _shaded(piece: Piece) -> str:
    if piece.support is None:
        return escape(piece.text)
    strength = 0.15 + 0.6 * abs(piece.support - DOUBTFUL_BELOW)
    if piece.support < DOUBTFUL_BELOW:
        style = f"background:rgba(230,60,40,{strength:.2f});text-decoration:underline wavy"
    else:
        style = f"background:rgba(40,170,90,{strength:.2f})"
    return f'<span title="support {piece.support:.2f}" style="{style}">{escape(piece.text)}</span>'
