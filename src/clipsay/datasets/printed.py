"""What clipsay prints for a person to read, given back as input."""

import re
from collections.abc import Iterator

from clipsay.datasets.columns import Record
from clipsay.datasets.json_layouts import is_json
from clipsay.datasets.messages import quote
from clipsay.datasets.names import is_video_name
from clipsay.datasets.text_layouts import first_lines, numbered_lines, table_records, unescaped
from clipsay.errors import DatasetError

_CLOCK = r"\d+:\d\d:\d\d[.,]\d+"
_SPAN = re.compile(rf"\[({_CLOCK}) --> ({_CLOCK})\] *")
_FRAGMENT = re.compile(r"#t=([\d.]+)(?:,([\d.]+))?\Z")
_SUBTITLES = re.compile(rf"WEBVTT\b|{_CLOCK} --> ")
_SCORES = re.compile(r"  \(support \d\.\d\d\)\Z|  \d\.\d\d  (\[|not seen)|^-?\d+\.\d  .*: \[")
# Narrower than `is_json`, which takes in "[2020] Trip.mp4" and "[00:00:03.000 --> ...".
_JSON = re.compile(r"""[\[{\s]+["']""")
_SENTENCE = re.compile(r"(A (?!an? |the )|An |The |[A-Z][a-z]+ [a-z]).*[.!?]")
_USE_JSON = "save it with --format jsonl"


def printed_records(text: str) -> Iterator[Record] | None:
    """`caption`'s lines, `NAME: [START --> END] CAPTION`, or None if the text is something else.

    What names no clip is refused here, before its first word can be taken for a name.
    """
    lines = first_lines(text)
    if not lines or "\t" in lines[0] or _JSON.match(lines[0]):
        return None
    if _SCORES.search(lines[0]):
        raise DatasetError(f"is what check, tag or search prints for a person; {_USE_JSON}")
    if any(map(_SUBTITLES.match, lines[:2])) or _SPAN.match(lines[0]):
        raise DatasetError(f"these captions do not name their video; {_USE_JSON}")
    if _video_name(lines[0]) or all(": " in line for line in lines) or _has_strays(text, lines):
        return (_record(f"line {number}", line) for number, line in numbered_lines(text))
    if all(map(_SENTENCE.fullmatch, lines)):
        raise DatasetError(
            f"{quote(lines[0])} names no clip; put a name and a tab before it, or {_USE_JSON}"
        )
    return None


def _has_strays(text: str, lines: list[str]) -> bool:
    """Whether something else, such as a notice, stands above `caption`'s lines."""
    return any(map(_video_name, lines)) and not is_json(text) and table_records(text) is None


def _video_name(line: str) -> str | None:
    """A name may hold spaces, and both it and its caption may hold colons."""
    names = (line[: colon.start()] for colon in re.finditer(r":(\s|\Z)", line))
    return next((name for name in names if is_video_name(_FRAGMENT.sub("", name))), None)


def _record(place: str, line: str) -> Record:
    video = _video_name(line)
    name = video or line.partition(": ")[0]
    if name == line or line.startswith("clipsay: ") or (not video and " " in name):
        raise DatasetError(
            f"{place}: cannot tell a name from a caption in {quote(line)}; "
            f"put a tab between them, or {_USE_JSON}"
        )
    caption = line[len(name) + 1 :].lstrip()
    fields = {"video" if video else "video_id": _FRAGMENT.sub("", unescaped(name))}
    if span := _SPAN.match(caption):
        caption = caption[span.end() :]
    if times := span or _FRAGMENT.search(name):
        fields["start"], fields["end"] = times.groups()
    return Record(place, fields, [unescaped(caption)])
