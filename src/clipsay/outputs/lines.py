"""One result as one line."""

import json
from dataclasses import asdict

from clipsay.outputs.subtitles import clock
from clipsay.progress import notice
from clipsay.results import Caption, Failure, Hit, Tag

_ONLY_IF_SET = ("id", "warning", "phrases", "video_boundaries", "boundary_frames")


def json_line(result: Caption | Hit | Tag | Failure) -> str:
    record = {k: v for k, v in asdict(result).items() if v is not None or k not in _ONLY_IF_SET}
    record.pop("is_shot", None)
    return json.dumps(record)


def text_line(caption: Caption, named: bool) -> str:
    name = printable(caption.id or caption.video or "")
    text = printable(caption.caption)
    if caption.is_shot:
        text = f"[{span(caption.start, caption.end)}] {text}"
    return f"{name}: {text}" if named else text


def hit_line(hit: Hit) -> str:
    name, text = printable(hit.id or hit.video), printable(hit.caption)
    support = "" if hit.support is None else f"  (support {hit.support:.2f})"
    return f"{hit.score:5.1f}  {name}: [{span(hit.start, hit.end)}] {text}{support}"


def span(start: float, end: float) -> str:
    return f"{clock(start)} --> {clock(end)}"


def report(result: Caption | Hit | Tag | Failure) -> None:
    """Says on standard error what went wrong, if anything did."""
    if isinstance(result, Failure):
        notice(printable(f"clipsay: {result.error}"))
    elif result.warning:
        notice(printable(f"clipsay: {result.video}: {result.warning}"))


def printable(text: str) -> str:
    """A file's name may hold line breaks and terminal escapes."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
