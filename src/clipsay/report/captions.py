"""Files of captions, lined up clip by clip."""

import filecmp
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from clipsay.datasets import Clip, read_dataset
from clipsay.datasets.messages import quote
from clipsay.datasets.pairing import TOLERANCE, clear_pairs
from clipsay.datasets.videos import as_typed, has_video, with_videos
from clipsay.errors import DatasetError, VideoError
from clipsay.video import Decoder

Support = Annotated[float, Field(ge=0, le=1)] | None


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


@dataclass(eq=False)
class Row:
    clip: Clip
    said: list[Said] = field(default_factory=list)


def read_system(path: Path, system: int) -> list[Row]:
    clips = read_dataset(path, merge=False)
    if not any(clip.captions or clip.error for clip in clips):
        raise DatasetError(f"{path}: holds no captions")
    rows: dict[str, Row] = {}
    for clip in clips:
        row, verdict = rows.setdefault(clip.id, Row(as_typed(clip, path))), _verdict(clip, path)
        row.said += [Said(system, text, verdict, clip.error) for text in clip.captions or [None]]
    return list(rows.values())


def lined_up(systems: Sequence[Sequence[Row]], videos: Path | None) -> list[Row]:
    """In the first system's order, and then the clips that only later ones have."""
    rows: list[Row] = []
    with closing(Decoder()) as decoder:
        for own in systems:
            clips = [row.clip for row in own]
            clips = clips if videos is None else with_videos(clips, Path(videos))
            new = {clip: Row(clip, row.said) for clip, row in zip(clips, own, strict=True)}
            old = {row.clip: row for row in rows}
            for clip, home in clear_pairs(list(new), list(old)):
                if _is_same_file(clip, home) and _is_same_span(clip, home, decoder):
                    _join(old[home], new.pop(clip))
            rows += new.values()
    return rows


def _is_same_file(one: Clip, other: Clip) -> bool:
    """Or a copy. Without both files, their names must do."""
    if one.video and other.video:
        with suppress(OSError):
            return one.video.samefile(other.video) or filecmp.cmp(one.video, other.video, False)
    return True


def _is_same_span(one: Clip, other: Clip, decoder: Decoder) -> bool:
    """Pairing lets a part of a video stand for the whole, which is true only if it is all of it."""
    part, whole = (one, other) if one.has_span else (other, one)
    if whole.has_span or part.id == part.names[0]:  # Both are spans, or a row's own id names it.
        return True
    if (part.start or 0) > TOLERANCE:
        return False
    if part.end is not None and (video := part.video if has_video(part) else whole.video):
        with suppress(VideoError):
            return part.end > decoder.duration(video) - TOLERANCE
    return True


def _join(row: Row, other: Row) -> None:
    row.said += other.said
    if not has_video(row.clip) and has_video(other.clip):
        row.clip = replace(row.clip, video=other.clip.video)


def _verdict(clip: Clip, path: Path) -> Verdict:
    """One that stands beside several captions does not say which it is of."""
    try:
        return Verdict.model_validate(
            clip.verdict if clip.verdict and not clip.captions[1:] else {}
        )
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        raise DatasetError(f"{path}: {quote(clip.id)}: {key}: {first['msg']}") from error
