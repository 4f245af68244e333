"""Files of captions, lined up clip by clip."""

import filecmp
import os
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from clipsay.datasets import Clip, read_dataset
from clipsay.datasets.clip import with_span
from clipsay.datasets.messages import quote
from clipsay.datasets.names import NameIndex, stem
from clipsay.datasets.pairing import TOLERANCE, clear_pairs
from clipsay.datasets.segments import pair_videos
from clipsay.datasets.videos import has_video, with_videos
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


@dataclass(frozen=True, eq=False)
class SystemCaption:
    system: int
    caption: str | None
    verdict: Verdict
    error: str | None
    reference: Clip | None = None


@dataclass(eq=False)
class Row:
    clip: Clip
    said: list[SystemCaption] = field(default_factory=list)

    @property
    def reference(self) -> Clip | None:
        return next((said.reference for said in self.said if said.reference), None)


def read_system(path: Path, system: int) -> list[Row]:
    clips = read_dataset(path, merge=False, captioned=True)
    rows: dict[str, Row] = {}
    for clip in clips:
        row, verdict = rows.setdefault(clip.id, Row(clip)), _verdict(clip, path)
        row.said += [
            SystemCaption(system, text, verdict, clip.error) for text in clip.captions or [None]
        ]
    return list(rows.values())


def lined_up(
    systems: Sequence[Sequence[Row]],
    references: Sequence[Clip],
    videos: Path | None,
    by_overlap: bool,
) -> list[Row]:
    """In the first system's order, and then the clips that only later ones have."""
    rows: list[Row] = []
    with closing(Decoder()) as decoder:
        for own in systems:
            new = _with_references(own, references, videos, by_overlap)
            for row, home in _same_clips(new, rows):
                fits = _is_same_file(row.clip, home.clip)
                if row.said and fits and _is_same_span(row.clip, home.clip, decoder):
                    _join(home, row)
            rows += [row for row in new if row.said]
    _lend_videos(rows)
    return rows


def _with_references(
    rows: Sequence[Row], references: Sequence[Clip], videos: Path | None, by_overlap: bool
) -> list[Row]:
    """Shots that share their video's references get none, nor does any other ambiguity."""
    clips = [row.clip for row in rows]
    clips = clips if videos is None else with_videos(clips, Path(videos))
    paired = dict((_overlapping if by_overlap else clear_pairs)(clips, references))
    return [
        Row(clip, [replace(said, reference=paired.get(clip)) for said in row.said])
        for clip, row in zip(clips, rows, strict=True)
    ]


def _overlapping(clips: Sequence[Clip], references: Sequence[Clip]) -> Iterator[tuple[Clip, Clip]]:
    """Each segment, beside the same span of its reference video and what is said during it."""
    timelines = {own.id: other for own, other in pair_videos(clips, references, subset=True)}
    files = {name: clip.video for clip in references for name in _video_names(clip)}
    for clip in clips:
        other = next(filter(None, map(timelines.get, _video_names(clip))), None)
        if other and clip.end is not None:
            during = tuple(
                f"{each.start:g} to {each.end:g} s: {each.caption}"
                for each in other.segments
                if min(each.end, clip.end) > max(each.start, clip.start or 0)
            )
            name = with_span(other.id, clip.start, clip.end)
            yield clip, Clip(name, during, files.get(other.id), clip.start, clip.end)


def _video_names(clip: Clip) -> tuple[str, ...]:
    return (*clip.names, str(clip.video))


def _same_clips(new: Sequence[Row], old: Sequence[Row]) -> list[tuple[Row, Row]]:
    """By their references, which may know a clip by two names, and then by their own names."""
    homes = {row.reference.id: row for row in old if row.reference}
    pairs = [(row, home) for row in new if row.reference and (home := homes.get(row.reference.id))]
    ours, theirs = ({row.clip: row for row in rows} for rows in (new, old))
    return pairs + [(ours[a], theirs[b]) for a, b in clear_pairs(list(ours), list(theirs))]


def _lend_videos(rows: Sequence[Row]) -> None:
    """A clip with no video takes that of its references, or the one other file of its name."""
    found = {os.path.abspath(row.clip.video or "") for row in rows if has_video(row.clip)}  # noqa: PTH100
    index = NameIndex(([path], Path(path)) for path in found)
    for row in rows:
        if has_video(clip := row.clip):
            continue
        if row.reference and has_video(row.reference):
            span = clip if clip.has_span else row.reference
            row.clip = replace(clip, video=row.reference.video, start=span.start, end=span.end)
        elif clip.video is None or stem(str(clip.video)) == stem(clip.names[0]):
            strength, named = index.find(clip.names[:1])
            # All of its path must agree: `cats/1.mp4` is not `dogs/1.mp4`.
            if len(named) == 1 and strength >= 2 * clip.names[0].count("/"):
                row.clip = replace(clip, video=named[0])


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
    row.said, other.said = row.said + other.said, []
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
