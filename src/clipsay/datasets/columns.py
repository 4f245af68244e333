"""What the keys of a JSON object, or the columns of a table, stand for."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from clipsay.datasets.messages import first_few, quote
from clipsay.errors import DatasetError

# Each role's names, best first, as `plain` spells them.
_TIME_ENDINGS = [time + unit for time in ("", "time") for unit in ("", "s", "sec", "seconds")]
_ROLES = {
    "id": ("id", "clipid"),
    "video_id": ("videoid", "imageid", "vid", "videoname", "clipname", "clip"),
    "video": (
        *("video", "videopath", "videofile", "path", "filepath", "filename", "file"),
        *("mediapath", "videofilename"),
    ),
    "start": tuple(f"start{ending}" for ending in _TIME_ENDINGS),
    "end": tuple(f"end{ending}" for ending in _TIME_ENDINGS),
    "span": ("timestamp", "segment"),
    "category": ("category",),
    "split": ("split",),
    "language": ("language",),
    "error": ("error",),
}
NAME_ROLES = frozenset({"id", "video_id", "video"})
_PROMPTS = re.compile(r"(prompt)s?\d*")
_CAPTIONS = (
    re.compile(r"(caption|prediction|reference|sentence|hypothesis)s?\d*"),
    re.compile(r"(description|text|encap)s?\d*"),  # Often metadata, so only if nothing better.
    _PROMPTS,
    re.compile(r"(txt|alttext|longcaption|longprompt)s?"),
    re.compile(r"(shortcaption|shortprompt)s?"),
)
# A prompt describes a video to a generator, but beside one of these it is a question to a model.
_REPLIES = re.compile(r"(answer|completion|generat|output|pred|response|result)")
_OTHER_UNITS = re.compile(r"(start|end)(time)?(frame|ms|millis|min).*")


class Record(NamedTuple):
    """A row of any layout, before its values are checked."""

    place: str  # Where a message says that it is, such as "line 3".
    fields: dict[str, Any]  # By role.
    captions: Sequence[Any]
    header: tuple[str, ...] = ()  # As written, if the layout has one.


@dataclass(frozen=True)
class Columns:
    header: tuple[str, ...]
    roles: dict[str, int]
    captions: tuple[int, ...]
    msvd: bool  # The original corpus: many languages, and clips named after their spans.
    msr_vtt: bool  # Its rows describe files that are cut already, and number their categories.

    def records(self, unit: str, rows: Iterable[tuple[int, Sequence[Any]]]) -> Iterator[Record]:
        """One record for each run of numbered rows that differ only in their captions."""
        told = dict(self.roles)
        if "video_id" in told and not told.keys() & {"video", "start", "end", "span"}:
            told.pop("id", None)  # It only numbers the captions.
        clip_of = itemgetter(*told.values()) if told else id
        for _, run in groupby(rows, key=lambda row: clip_of(row[1])):
            numbers, values = zip(*run, strict=True)
            yield self.record(f"{unit} {numbers[0]}", *values)

    def record(self, place: str, *rows: Sequence[Any]) -> Record:
        captions: list[Any] = []
        for values in rows:
            for column in self.captions:
                value = values[column]
                captions += value if isinstance(value, list) else [] if value is None else [value]
        fields = {role: rows[0][column] for role, column in self.roles.items()}
        if len(self.captions) > 1 or fields.get("error"):
            captions = [caption for caption in captions if caption != ""]
        if self.msvd:
            fields["msvd_language"] = fields.pop("language", "English")
        if self.msr_vtt:
            fields["msr_vtt_category"] = fields.pop("category")
            fields["alias"] = fields.pop("id", None)
        return Record(place, fields, captions, self.header)


def plain(name: str) -> str:
    """`VideoID`, `video_id` and `Video Id` are one name."""
    return re.sub(r"[\W_]", "", name.casefold())


@lru_cache(maxsize=256)
def role_of(name: str) -> str | None:
    name = plain(name)
    if any(pattern.fullmatch(name) for pattern in _CAPTIONS):
        return "captions"
    return next((role for role, names in _ROLES.items() if name in names), None)


@lru_cache(maxsize=256)
def columns_of(header: tuple[str, ...]) -> Columns:
    names = [plain(name) for name in header]
    roles = {
        role: names.index(present[0])
        for role, spellings in _ROLES.items()
        if (present := [name for name in spellings if name in names])
    }
    for name, written in zip(names, header, strict=True):
        if (other := _OTHER_UNITS.fullmatch(name)) and other[1] not in roles:
            raise DatasetError(f"{quote(written)} is not in seconds; give 'start' and 'end'")
    msr_vtt = {"videoid", "url", "category", "starttime", "endtime"} <= set(names)
    if msr_vtt:  # The times say where on YouTube the clip was cut from.
        del roles["start"], roles["end"]
    msvd = {"videoid", "start", "end"} <= set(names) and (
        {"language", "description"} <= set(names)
        or "workerid" in names
        or {"VideoID", "Description"} <= set(header)
    )
    return Columns(header, roles, _caption_columns(names), msvd, msr_vtt)


def _caption_columns(names: list[str]) -> tuple[int, ...]:
    for pattern in _CAPTIONS:
        if pattern is _PROMPTS and any(map(_REPLIES.match, names)):
            continue
        found = {
            at: match[1] for at, name in enumerate(names) if (match := pattern.fullmatch(name))
        }
        written = [names[at] for at in found]
        if len(set(found.values())) > 1 or {"caption", "captions"} <= set(written):
            raise DatasetError(f"any of {first_few(written)} could be the captions; keep one")
        if found:
            return tuple(found)
    return ()
