"""Checks the rows of any layout, and gathers them into clips."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from clipsay.datasets.clip import Clip, with_span
from clipsay.datasets.columns import NAME_ROLES, Record, plain
from clipsay.datasets.messages import first_few, quote
from clipsay.datasets.names import composed
from clipsay.errors import DatasetError

_MSR_VTT_NAMES = (
    "music,people,gaming,sports/actions,news/events/politics,education,tv shows,movie/comedy,"
    "animation,vehicles/autos,howto,travel,science/technology,animals/pets,kids/family,"
    "documentary,food/drink,cooking,beauty/fashion,advertisement"
)
_MSR_VTT_CATEGORIES = {str(number): name for number, name in enumerate(_MSR_VTT_NAMES.split(","))}
_SPREADSHEET_ERRORS = {"#NAME?", "#REF!", "#VALUE!", "#N/A"}
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d+(?:[.,]\d+)?)")
_DECIMAL_COMMA = re.compile(r"\d+,(?!\d{3}$)\d+|0,\d+")  # 1,234 might be a thousand.


def gather(records: Iterable[Record], folder: Path, *, merge: bool) -> list[Clip]:
    """One clip for each id and span, in order of first mention; without `merge`, for each row."""
    groups: dict[object, tuple[Clip, list[str]]] = {}
    parsed: dict[str, Clip] = {}  # Most layouts repeat a clip's fields beside each of its captions.
    categories: dict[str, str] = {}  # Each keeps the letter case of its first mention.
    for number, (place, fields, captions, _) in enumerate(_in_one_language(records)):
        try:
            if (written := repr(fields)) not in parsed:
                parsed[written] = _clip(fields, folder, categories)
            clip = parsed[written]
            key = _full_id(clip) if merge else number
            first, gathered = groups.setdefault(key, (clip, []))
            if clip is not first:
                groups[key] = _combined(first, clip), gathered
            gathered += map(clean_caption, captions)
        except DatasetError as error:
            raise DatasetError(f"{place}: {error}") from error
    clips = [replace(clip, captions=tuple(captions)) for clip, captions in groups.values()]
    return _told_apart(clips)


def _in_one_language(records: Iterable[Record]) -> Iterator[Record]:
    """MSVD's corpus holds many languages and some blanks; the benchmark is its English."""
    languages: defaultdict[str, list[Record]] = defaultdict(list)
    for record in records:
        if "msvd_language" not in record.fields:
            yield record
            continue
        captions = [caption for caption in record.captions if str(caption).strip()]
        if captions or not record.captions:
            language = plain(str(record.fields["msvd_language"]))
            languages[language].append(record._replace(captions=captions))
    if len(languages) > 1 and "english" not in languages:
        raise DatasetError(f"has no English; keep one language of {first_few(languages)}")
    yield from languages.get("english") or chain(*languages.values())


def _clip(fields: dict[str, Any], folder: Path, categories: dict[str, str]) -> Clip:
    own_id, video_id, video, alias = (
        _name(fields, role) for role in ("id", "video_id", "video", "alias")
    )
    start, end = _span(fields)
    if "msvd_language" in fields:
        if video_id is None or start is None or end is None:
            raise DatasetError("an MSVD clip needs its VideoID, Start and End")
        # MSVD's clips are files of their own, named after the span that they were cut from.
        video_id, start, end = f"{video_id}_{start:g}_{end:g}", None, None
    has_span = start is not None or end is not None
    if own_id and (video or has_span or not video_id):
        name, alias = own_id, video_id
    elif whole := video_id or video:  # Any id here only numbers the captions.
        name = with_span(whole, start, end) if has_span else whole
    else:
        raise DatasetError("names no clip: it needs an 'id' or a 'video'")
    numbered = _name(fields, "msr_vtt_category")
    category = _name(fields, "category") or _MSR_VTT_CATEGORIES.get(numbered or "", numbered)
    if category := category and composed(category):
        category = categories.setdefault(category.casefold(), category)
    return Clip(
        composed(name),
        video=folder / video.replace("\\", "/") if video else None,
        start=start,
        end=end,
        category=category,
        split=_name(fields, "split"),
        aliases=(alias,) if alias else (),
        error=str(fields["error"]) if fields.get("error") else None,
        verdict=fields.get("verdict"),
    )


def _name(fields: dict[str, Any], role: str) -> str | None:
    value = fields.get(role)
    if value is None:
        return None
    if isinstance(value, float) and math.isfinite(value):
        return str(value).removesuffix(".0")
    if type(value) not in (str, int) or "\0" in str(value):
        raise DatasetError(f"{role!r} must be text or a number, not {quote(value)}")
    if value in _SPREADSHEET_ERRORS and role in NAME_ROLES:
        raise DatasetError(f"a spreadsheet has replaced the clip's name with {value}")
    return str(value).strip() or None


def clean_caption(value: Any) -> str:
    if not isinstance(value, str):
        raise DatasetError(f"a caption must be text, not {quote(value)}")
    return composed(value.replace("\N{NO-BREAK SPACE}", " ").replace("\0", "").strip())


def _span(fields: dict[str, Any]) -> tuple[float | None, float | None]:
    if isinstance(span := fields.get("span"), list):
        times = [time for value in span if (time := _seconds(value)) is not None]
        if len(times) != 2:
            raise DatasetError(f"{quote(span)} is not a start and an end")
        return min(times), max(times)  # A few of ActivityNet's are the wrong way round.
    start, end = _seconds(fields.get("start")), _seconds(fields.get("end"))
    if start is not None and end is not None and end < start:
        raise DatasetError(f"the clip ends at {end:g} s, before its start at {start:g} s")
    return start, end


def _seconds(value: Any) -> float | None:
    text = "" if value is None else str(value).strip()
    if not text:
        return None
    if clock := _CLOCK.fullmatch(text):
        hours, minutes, seconds = (float(part.replace(",", ".")) for part in clock.groups("0"))
        return round(hours * 3600 + minutes * 60 + seconds, 6)
    try:
        time = float(text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text)
    except ValueError:
        time = math.nan
    if not 0 <= time < math.inf:
        raise DatasetError(f"{quote(value)} is not a time; write seconds as 75.5 or 1:15.5")
    return abs(time)  # Not -0.0.


def _combined(first: Clip, later: Clip) -> Clip:
    """What two rows say of one clip, its captions aside."""
    changes: dict[str, Any] = {}
    for field in ("video", "category", "split"):
        old, new = getattr(first, field), getattr(later, field)
        if old is None and new is not None:
            changes[field] = new
        elif new is not None and old != new:
            raise DatasetError(
                f"{quote(first.id)} has the {field} {quote(str(new))} here, "
                f"and {quote(str(old))} above"
            )
    if later.error and not first.error:
        changes["error"] = later.error
    return replace(first, **changes) if changes else first


def _told_apart(clips: list[Clip]) -> list[Clip]:
    """Adds the span to an id that the file gives to several spans."""
    spans = Counter(name for name, _ in {(clip.id, _full_id(clip)) for clip in clips})
    return [replace(clip, id=_full_id(clip)) if spans[clip.id] > 1 else clip for clip in clips]


def _full_id(clip: Clip) -> str:
    return with_span(clip.names[0], clip.start, clip.end) if clip.has_span else clip.id
