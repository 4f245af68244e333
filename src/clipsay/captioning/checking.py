"""Clips and the captions that came with them, to a verdict on each caption."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import compress, repeat
from pathlib import Path
from typing import Protocol

from clipsay.captioning.inputs import expand
from clipsay.captioning.results import Caption, Failure, Results
from clipsay.checking.claims import Claim
from clipsay.datasets import Clip, read_dataset
from clipsay.datasets.videos import as_typed
from clipsay.errors import CaptionError, VideoError
from clipsay.features.extractor import Features
from clipsay.features.pipeline import Pipeline


class Checker(Protocol):
    pipeline: Pipeline  # It gives the features that this checker reads.

    def claim(self, text: str) -> Claim:
        """Refuses a caption that cannot be checked, before any video is read."""

    def check(
        self,
        parts: Iterable[Features | VideoError],
        said: Sequence[Claim],
        clip: Clip | None = None,
    ) -> list[Caption]:
        """`parts` are a span, or the shots of a long one. `clip` says where to read more of it."""


def with_caption(path: Path, caption: str, start: float | None, end: float | None) -> list[Clip]:
    """A video, or each one in a folder."""
    clips = []
    for item in expand(path, start=start, end=end):
        if isinstance(item, Failure):
            raise VideoError(item.error)
        clips.append(replace(item, captions=(caption,)))
    return clips


def read_claims(
    path: Path, split: str | None = None, ids: Path | None = None, videos: Path | None = None
) -> list[Clip]:
    """`caption` writes paths as they were typed, wherever its output is saved."""
    clips = read_dataset(path, split=split, ids=ids, videos=videos, merge=False)
    return [as_typed(clip, path) for clip in clips]


def check_clips(clips: Sequence[Clip], checker: Checker) -> Results:
    """A result for each caption, in order. A clip's video is read once for all of its captions."""
    # Without its id, a long row is read shot by shot, as a file is.
    said = [_claims(clip, checker) for clip in clips]
    wanted = [any(isinstance(each, Claim) for each in claims) for claims in said]
    unlisted = [replace(clip, id="") if clip.video else clip for clip in compress(clips, wanted)]
    with closing(checker.pipeline.parts(unlisted, shots=None)) as each:
        for clip, claims, is_read in zip(clips, said, wanted, strict=True):
            yield from _verdicts(clip, next(each) if is_read else (), claims, checker)


def _claims(clip: Clip, checker: Checker) -> list[Claim | Failure]:
    name = clip.id or clip.video
    if clip.error and not clip.captions:
        return [Failure.of(clip, CaptionError(f"{name}: was not captioned: {clip.error}"))]

    def read(caption: str) -> Claim | Failure:
        try:
            return checker.claim(caption)
        except CaptionError as error:
            return Failure.of(clip, CaptionError(f"{name}: {error}"))

    return list(map(read, clip.captions or [""]))


def _verdicts(
    clip: Clip,
    parts: Iterable[Features | VideoError],
    said: Sequence[Claim | Failure],
    checker: Checker,
) -> Results:
    verdicts: Results
    try:
        claims = [each for each in said if isinstance(each, Claim)]
        checked = checker.check(parts, claims, clip) if claims else []
        verdicts = (replace(each, video=str(clip.video), id=clip.id or None) for each in checked)
    except VideoError as error:
        verdicts = repeat(Failure.of(clip, error))
    yield from (next(verdicts) if isinstance(each, Claim) else each for each in said)
