"""Clips and the captions that came with them, to a verdict on each caption."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import repeat
from pathlib import Path

from clipsay.captioning.claims import Claim
from clipsay.captioning.grounded import GroundedWriter
from clipsay.captioning.results import Failure, Results
from clipsay.datasets import Clip, read_dataset
from clipsay.datasets.videos import as_typed
from clipsay.errors import CaptionError, VideoError
from clipsay.features.extractor import Features
from clipsay.features.pipeline import Pipeline


def read_claims(
    path: Path, split: str | None = None, ids: Path | None = None, videos: Path | None = None
) -> list[Clip]:
    """`caption` writes paths as they were typed, wherever its output is saved."""
    clips = read_dataset(path, split=split, ids=ids, videos=videos, merge=False)
    return [as_typed(clip, path) for clip in clips]


def check_clips(clips: Sequence[Clip], pipeline: Pipeline, writer: GroundedWriter) -> Results:
    """A result for each caption, in order. A clip's video is read once for all of its captions."""
    # Without its id, a long row is read shot by shot, as a file is.
    unlisted = [replace(clip, id="") if clip.video else clip for clip in clips]
    with closing(pipeline.parts(unlisted, shots=None)) as each:
        for clip, parts in zip(clips, each, strict=True):
            yield from _verdicts(clip, parts, writer)


def _verdicts(
    clip: Clip, parts: Iterable[Features | VideoError], writer: GroundedWriter
) -> Results:
    name = clip.id or clip.video
    if clip.error and not clip.captions:
        yield Failure.of(clip, CaptionError(f"{name}: was not captioned: {clip.error}"))
        return

    def read(caption: str) -> Claim | Failure:
        try:
            return writer.claim(caption)
        except CaptionError as error:
            return Failure.of(clip, CaptionError(f"{name}: {error}"))

    said = list(map(read, clip.captions or [""]))
    verdicts: Results
    try:
        checked = writer.check(parts, [each for each in said if isinstance(each, Claim)])
        verdicts = (replace(each, video=str(clip.video), id=clip.id or None) for each in checked)
    except VideoError as error:
        verdicts = repeat(Failure.of(clip, error))
    yield from (next(verdicts) if isinstance(each, Claim) else each for each in said)
