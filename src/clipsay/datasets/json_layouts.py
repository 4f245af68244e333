"""The layouts that are written in JSON or JSON Lines."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, groupby, islice
from typing import Any

from clipsay.datasets.columns import NAME_ROLES, Record, columns_of, role_of
from clipsay.datasets.messages import counted, quote
from clipsay.errors import DatasetError

# A comment or a code fence above the value still means JSON, and gets JSON's message.
_OPENING = re.compile(r"""\s*(?:(?://|#|```).*\n\s*)*(?:\{|\[\s*[-\d\[\]{"'])""")
_VALUE = re.compile(r"\S")
_WRAPPERS = ("results", "result", "predictions")
_VERDICT = ("support", "words", "warning")


def is_json(text: str) -> bool:
    return _OPENING.match(text) is not None


def json_records(text: str) -> Iterator[Record]:
    values = _values(text)
    first = list(islice(values, 2))
    if len(first) == 1 and not _is_row(document := first[0][1]):
        return _document(document)
    return (_row(place, row) for place, row in chain(first, values))


def _values(text: str) -> Iterator[tuple[str, Any]]:
    """Each top-level value with its line: JSON holds one, and JSON Lines many."""
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)
    line, start, end = 1, 0, 0
    while opening := _VALUE.search(text, end):
        line += text.count("\n", start, opening.start())
        start = opening.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            begun = f" in the value that line {line} begins" if 1 < line < error.lineno else ""
            cause = _cause(error)
            raise DatasetError(
                f"line {error.lineno}, column {error.colno}: not valid JSON{begun}: {cause}"
            ) from error
        except (RecursionError, ValueError) as error:
            raise DatasetError(f"line {line}: a value is too deep or too long") from error
        yield f"line {line}", value


def _cause(error: json.JSONDecodeError) -> str:
    """The parser says only what it expected, so the usual slips are named here."""
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if after.startswith(("//", "/*", "#", "```")):
        return "remove the comment or code fence"
    if before.endswith(",") and after.startswith(("]", "}")):
        return "remove the comma after the last item"
    return error.msg


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON parsers keep the last of a repeated key, which would hide a duplicate prediction."""
    result = dict(pairs)
    if len(result) < len(pairs):
        repeats = [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]
        raise DatasetError(counted(repeats, "duplicate key", "in one JSON object"))
    return result


def _is_row(value: Any) -> bool:
    """Whether a file's only value is one line of JSON Lines, rather than a whole dataset."""
    if not isinstance(value, dict):
        return False
    has_parts = any(key in value for key in ("annotations", "videos", "data", *_WRAPPERS))
    has_captions = "captions" in map(role_of, islice(value, 100))
    return _names_a_clip(value) or (has_captions and not has_parts)


def _names_a_clip(row: Any) -> bool:
    return isinstance(row, dict) and not NAME_ROLES.isdisjoint(map(role_of, islice(row, 100)))


def _row(place: str, row: Any) -> Record:
    if not isinstance(row, dict):
        raise DatasetError(f"{place}: expected a JSON object, found {quote(row)}")
    record = columns_of(tuple(row)).record(place, tuple(row.values()))
    if "support" in row:
        record.fields["verdict"] = {key: row[key] for key in _VERDICT if row.get(key) is not None}
    return record


def _document(value: Any) -> Iterator[Record]:
    if isinstance(value, list):
        for number, item in enumerate(value, 1):
            is_name = isinstance(item, str | int)
            yield _row(f"item {number}", {"id": item} if is_name else item)
    elif isinstance(value.get("annotations"), list):
        yield from _joined(value.get("images", []), value["annotations"])
    elif isinstance(value.get("videos"), list):
        yield from _joined(value["videos"], value.get("sentences", []))
    elif inner := [value[key] for key in _WRAPPERS if isinstance(value.get(key), dict | list)]:
        yield from _document(inner[0])
    elif isinstance(rows := value.get("data"), list) and any(map(_names_a_clip, rows)):
        yield from _document(rows)
    else:
        for name, entry in value.items():
            yield from _entry(name, entry)


def _joined(videos: Any, sentences: Any) -> Iterator[Record]:
    """COCO's and MSR-VTT's layout: a list of clips, and a list of captions that name them."""
    if not isinstance(videos, list) or not isinstance(sentences, list):
        raise DatasetError("expected a list of clips and a list of captions")
    renamed = {}
    for number, video in enumerate(videos, 1):
        record = _row(f"clip {number}", video)
        fields = record.fields
        if "video_id" in fields:
            fields.pop("start", None)  # Of the YouTube source, not of the clip's own file.
            fields.pop("end", None)
            fields.setdefault("alias", fields.pop("id", None))
            renamed[str(fields["alias"])] = fields["video_id"]
        yield record
    for keys, run in groupby(enumerate(sentences, 1), key=_keys):
        rows = ((number, tuple(sentence.values())) for number, sentence in run)
        for record in columns_of(keys).records("caption", rows):
            if "image_id" in keys and (name := str(record.fields["video_id"])) in renamed:
                record.fields["video_id"] = renamed[name]
            yield record


def _keys(numbered: tuple[int, Any]) -> tuple[str, ...]:
    number, sentence = numbered
    if not isinstance(sentence, dict):
        raise DatasetError(f"caption {number}: expected a JSON object, found {quote(sentence)}")
    return tuple(sentence)


def _entry(name: str, entry: Any) -> Iterator[Record]:
    """What an object keyed by clip holds for one: captions, rows, or ActivityNet's segments."""
    place = quote(name)
    if isinstance(entry, dict) and "timestamps" in entry:
        yield from _segments(name, entry["timestamps"], entry.get("sentences"))
        return
    for item in (entry or [None]) if isinstance(entry, list) else [entry]:
        if not isinstance(item, dict):
            item = {"caption": item}
        elif not any(map(role_of, item)):
            raise DatasetError(f"{place}: not a layout that clipsay knows: found {quote(item)}")
        record = _row(place, item)
        if str(own := record.fields.get("video_id", name)) != name:
            raise DatasetError(f"{place}: holds a caption of another clip, {quote(own)}")
        record.fields.update(video_id=name, id=None)
        yield record


def _segments(name: str, spans: Any, sentences: Any) -> Iterator[Record]:
    place = quote(name)
    if not (isinstance(spans, list) and isinstance(sentences, list)) or len(spans) != len(
        sentences
    ):
        raise DatasetError(f"{place}: 'timestamps' and 'sentences' must be lists of one length")
    for span, sentence in zip(spans, sentences, strict=True):
        if not isinstance(span, list):
            raise DatasetError(f"{place}: {quote(span)} is not a start and an end")
        yield Record(place, {"video_id": name, "span": span}, [sentence])
