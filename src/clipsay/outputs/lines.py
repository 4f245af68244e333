"""One result as one line."""

import json
from dataclasses import asdict

from clipsay.captioning.results import Caption, Failure

_ONLY_IF_SET = ("id", "warning")


def json_line(result: Caption | Failure) -> str:
    record = {k: v for k, v in asdict(result).items() if v is not None or k not in _ONLY_IF_SET}
    return json.dumps(record)


def text_line(caption: Caption, named: bool) -> str:
    name = printable(caption.id or caption.video or "")
    return f"{name}: {caption.caption}" if named else caption.caption


def printable(text: str) -> str:
    """A file's name may hold line breaks and terminal escapes."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
