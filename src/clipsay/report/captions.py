"""Files of captions, lined up clip by clip."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from clipsay.datasets import Clip, pair, read_dataset
from clipsay.datasets.messages import opened, quote
from clipsay.errors import DatasetError
from clipsay.progress import notice

Support = Annotated[float, Field(ge=0, le=1)] | None

_BETWEEN_LINES = re.compile(r"\}\s*\n\s*\{")


class JudgedWord(BaseModel):
    word: str
    support: Support = None
    time: FiniteFloat | None = None


class Verdict(BaseModel):
    """What `clipsay caption` and `clipsay check` write beyond a dataset's fields."""

    support: Support = None
    words: list[JudgedWord] = []
    warning: str | None = None


@dataclass(frozen=True)
class Said:
    system: int
    caption: str | None
    verdict: Verdict
    error: str | None


@dataclass
class Row:
    clip: Clip
    said: list[Said] = field(default_factory=list)


def read_rows(files: Sequence[Path], videos: Path | None) -> list[Row]:
    """In the first file's order, and then the clips that only later files have."""
    rows = _read(files[0], 0, videos)
    for system, path in enumerate(files[1:], 1):
        new = {row.clip.id: row for row in _read(path, system, videos)}
        old = {row.clip.id: row for row in rows}
        try:
            pairs = pair(bare_clips(list(new.values())), bare_clips(rows), subset=True)
        except DatasetError as error:
            notice(f"clipsay: {path}: only clips of the same id are set side by side: {error}")
            pairs = []
        homes = {name: name for name in new if name in old} | {a.id: b.id for a, b in pairs}
        for name, home in homes.items():
            _join(old[home], new.pop(name))
        rows += new.values()
    return rows


def bare_clips(rows: Sequence[Row]) -> list[Clip]:
    """For `pair`, which wants one caption a clip and never reads it."""
    return [replace(row.clip, captions=("any",)) for row in rows]


def has_video(clip: Clip) -> bool:
    return clip.video is not None and os.path.isfile(clip.video)  # noqa: PTH113


def _join(row: Row, other: Row) -> None:
    row.said += other.said
    if not has_video(row.clip) and has_video(other.clip):
        row.clip = replace(row.clip, video=other.clip.video)


def _read(path: Path, system: int, videos: Path | None) -> list[Row]:
    clips = read_dataset(path, videos=videos, merge=False)
    if not any(clip.captions or clip.error for clip in clips):
        raise DatasetError(f"{path}: holds no captions")
    rows: dict[str, Row] = {}
    for clip, verdict in zip(clips, _verdicts(path, clips), strict=True):
        row = rows.setdefault(clip.id, Row(_located(clip, path)))
        row.said += [Said(system, text, verdict, clip.error) for text in clip.captions or [None]]
    return list(rows.values())


def _located(clip: Clip, file: Path) -> Clip:
    """A dataset's paths start at its own folder, but `clipsay caption`'s at the working one."""
    if clip.video is None or has_video(clip) or not clip.video.is_relative_to(file.parent):
        return clip
    from_here = replace(clip, video=clip.video.relative_to(file.parent))
    return from_here if has_video(from_here) else clip


def _verdicts(path: Path, clips: Sequence[Clip]) -> Iterator[Verdict]:
    with opened(path) as text:
        records = _records(text)
        if len(records) != len(clips):  # Another layout than ours.
            records = [{}] * len(clips)
        for clip, record in zip(clips, records, strict=True):
            try:
                yield Verdict.model_validate(record if "support" in record else {})
            except ValidationError as error:
                first = error.errors()[0]
                key = ".".join(map(str, first["loc"]))
                raise DatasetError(f"{quote(clip.id)}: {key}: {first['msg']}") from error


def _records(text: str) -> list[dict[str, Any]]:
    """The objects of JSON Lines, or of one JSON list."""
    values = []
    with suppress(ValueError):
        values = json.loads(f"[{_BETWEEN_LINES.sub('},{', text)}]", strict=False)
    if values and isinstance(values[0], list):
        values = values[0]
    return [value for value in values if isinstance(value, dict)]
