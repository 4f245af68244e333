"""One result as one line: plain text, JSON Lines, and JSON."""

import json
import re
from collections.abc import Iterable, Iterator

from clipsay.outputs.formats import Context, Format, Lines, Sidecar
from clipsay.progress import notice
from clipsay.results import Caption, Failure, Hit, Tag

# Control characters, line separators, what reverses the direction of text, and undecodable bytes.
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def json_line(result: Caption | Hit | Tag | Failure) -> str:
    return json.dumps(result.as_dict())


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


def clock(seconds: float, point: str = ".") -> str:
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{point}{milliseconds:03}"


def report(result: Caption | Hit | Tag | Failure) -> None:
    """Says on standard error what went wrong, if anything did."""
    if isinstance(result, Failure):
        notice(printable(f"clipsay: {result.error}"))
    elif result.warning:
        notice(printable(f"clipsay: {result.video}: {result.warning}"))


def printable(text: str) -> str:
    """A file's name may hold line breaks and terminal escapes."""
    return UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def _text(result: Caption | Failure, context: Context) -> str | None:
    return text_line(result, context.named) if isinstance(result, Caption) else None


def _captions_alone(captions: Iterable[Caption]) -> Iterator[str]:
    return (f"{printable(caption.caption)}\n" for caption in captions)


def _json(result: Caption | Failure, context: Context) -> str:
    return json_line(result)


TEXT = Format((".txt", ".text"), Lines(_text), Sidecar(_captions_alone, shots=False))
JSON_LINES = Format((".jsonl", ".ndjson"), Lines(_json))
JSON = Format((".json",), Lines(_json, head="[\n", separator=",", tail="]\n"))
