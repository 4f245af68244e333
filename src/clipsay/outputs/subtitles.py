"""Captions as SubRip and WebVTT cues that a viewer has the time and the room to read."""

import html
import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from clipsay.errors import UsageError, VideoError
from clipsay.outputs.formats import Format, Sidecar
from clipsay.outputs.lines import UNPRINTABLE, clock
from clipsay.results import Caption, Failure

_WIDTH = 42  # Characters in a line.
_SHORTEST = 1000  # Milliseconds on screen.
# SubRip has no escapes. An invisible word joiner breaks up what players would obey: <i>, {\an8},
# \N and the arrow of a time line.
_SUBRIP_MARKUP = re.compile(r"[<{\\]|-(?=->)")


def subtitles(results: Iterable[Caption | Failure], format: Literal["srt", "vtt"] = "srt") -> str:
    """The text of a subtitle file, from the captions of one video. A `Failure` is raised."""
    if format not in ("srt", "vtt"):
        raise UsageError(f"format: expected 'srt' or 'vtt', not {format!r}")
    captions = []
    for result in results if isinstance(results, Iterable) else [results]:
        if isinstance(result, Failure):
            raise VideoError(result.error)
        if not isinstance(result, Caption):
            raise UsageError(f"results: expected Captions, not {type(result).__name__}")
        captions.append(result)
    if len(videos := {caption.video for caption in captions}) > 1:
        raise UsageError(f"results: expected the captions of one video, not of {len(videos)}")
    captions.sort(key=lambda caption: caption.start)
    return "".join(_subrip(captions) if format == "srt" else _webvtt(captions))


@dataclass
class _Cue:
    start: int  # Milliseconds.
    end: int
    texts: list[str]

    def times(self, point: str) -> str:
        return f"{clock(self.start / 1000, point)} --> {clock(self.end / 1000, point)}"

    def text(self) -> str:
        return "\n".join(line for text in dict.fromkeys(self.texts) for line in _wrapped(text))


def _subrip(captions: Iterable[Caption]) -> Iterator[str]:
    for number, cue in enumerate(_cues(captions), 1):
        text = _SUBRIP_MARKUP.sub("\\g<0>\N{WORD JOINER}", cue.text())
        yield f"{number}\n{cue.times(',')}\n{text}\n\n"


def _webvtt(captions: Iterable[Caption]) -> Iterator[str]:
    yield "WEBVTT\n\n"
    for cue in _cues(captions):
        yield f"{cue.times('.')}\n{html.escape(cue.text(), quote=False)}\n\n"


def _cues(captions: Iterable[Caption]) -> Iterator[_Cue]:
    """Each lasts a second or more, and none overlaps another.

    A short shot's cue runs on, and the next waits for it. A shot that is over before its turn
    joins the cue on screen, so no caption is lost, and none is as much as a second late.
    """
    held: list[_Cue] = []  # The latest two, which the video's end may still move.
    end = 0
    for caption in captions:
        start, end = round(caption.start * 1000), max(end, round(caption.end * 1000))
        if held and end <= held[-1].end:
            held[-1].texts.append(caption.caption)
            continue
        start = max(start, held[-1].end) if held else start
        held.append(_Cue(start, max(end, start + _SHORTEST), [caption.caption]))
        if len(held) > 2:
            yield held.pop(0)
    if len(held) == 2:
        _end_by(end, *held)
    yield from held


def _end_by(end: int, before: _Cue, last: _Cue) -> None:
    """Players stop with the video, so the last cue takes what time the one before can spare."""
    earlier = min(last.end - end, last.start - before.start - _SHORTEST)
    last.start, last.end = last.start - earlier, last.end - earlier
    before.end = min(before.end, last.start)


def _wrapped(text: str) -> list[str]:
    """As few lines as fit, of lengths as near each other as they can be. None is blank."""
    text = " ".join(UNPRINTABLE.sub(" ", text).split())
    lines = textwrap.wrap(text, _WIDTH, break_on_hyphens=False)
    for width in range(max(map(len, text.split()), default=_WIDTH), _WIDTH):
        if len(even := textwrap.wrap(text, width, break_on_hyphens=False)) == len(lines):
            return even
    return lines


SUBRIP = Format((".srt",), sidecar=Sidecar(_subrip, shots=True, second_suffix=".en.srt"))
WEBVTT = Format((".vtt",), sidecar=Sidecar(_webvtt, shots=True, second_suffix=".en.vtt"))
