"""Captions as SubRip and WebVTT cues."""

import html
import re
from collections.abc import Iterable, Iterator
from typing import Literal

from clipsay.errors import UsageError
from clipsay.results import Caption, Failure

# SubRip has no escapes. An invisible word joiner breaks up what players would obey: <i>, {\an8},
# \N and the arrow of a time line.
_SUBRIP_MARKUP = re.compile(r"[<{\\]|-(?=->)")


def subtitles(results: Iterable[Caption | Failure], format: Literal["srt", "vtt"] = "srt") -> str:
    """The text of a subtitle file, from the captions of one video."""
    if format not in ("srt", "vtt"):
        raise UsageError(f"format {format!r} is neither 'srt' nor 'vtt'")
    return "".join(cues(results, format))


def cues(results: Iterable[Caption | Failure], format: str) -> Iterator[str]:
    """Each cue as it comes. A failure has none."""
    captions = (result for result in results if isinstance(result, Caption))
    for number, caption in enumerate(captions, 1):
        # A blank line would end the cue.
        text = " ".join("".join(c if c.isprintable() else " " for c in caption.caption).split())
        if format == "vtt":
            header = "WEBVTT\n\n" if number == 1 else ""
            yield f"{header}{_times(caption, '.')}\n{html.escape(text, quote=False)}\n\n"
        else:
            text = _SUBRIP_MARKUP.sub("\\g<0>\N{WORD JOINER}", text)
            yield f"{number}\n{_times(caption, ',')}\n{text}\n\n"


def clock(seconds: float, point: str = ".") -> str:
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{point}{milliseconds:03}"


def _times(caption: Caption, point: str) -> str:
    end = max(caption.end, round(caption.start, 3) + 0.001)  # A cue must end after it starts.
    return f"{clock(caption.start, point)} --> {clock(end, point)}"
