"""Clips and the captions that came with them, to a verdict on each caption."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from clipsay.captioning.grounded import GroundedWriter
from clipsay.captioning.results import Failure, Results
from clipsay.datasets import Clip, read_dataset
from clipsay.errors import CaptionError, VideoError
from clipsay.features.pipeline import Pipeline


def read_claims(
    path: Path, split: str | None = None, ids: Path | None = None, videos: Path | None = None
) -> list[Clip]:
    """`caption` writes paths as they were typed, wherever its output is saved."""

    def located(clip: Clip) -> Clip:
        if not clip.video or clip.video.is_file() or not clip.video.is_relative_to(path.parent):
            return clip
        as_typed = clip.video.relative_to(path.parent)
        return replace(clip, video=as_typed) if as_typed.is_file() else clip

    return list(map(located, read_dataset(path, split=split, ids=ids, videos=videos, merge=False)))


def check_clips(clips: Sequence[Clip], pipeline: Pipeline, writer: GroundedWriter) -> Results:
    """A result for each caption, in order. A clip's video is read once for all of its captions."""
    # Without its id, a long row is read shot by shot, as a file is.
    unlisted = [replace(clip, id="") if clip.video else clip for clip in clips]
    with closing(pipeline.parts(unlisted, shots=None)) as each:
        for clip, parts in zip(clips, each, strict=True):
            read, name = list(parts), clip.id or clip.video
            if clip.error and not clip.captions:
                yield Failure.of(clip, CaptionError(f"{name}: was not captioned: {clip.error}"))
                continue
            for caption in clip.captions or [""]:
                try:
                    checked = writer.check(read, caption)
                    yield replace(checked, video=str(clip.video), id=clip.id or None)
                except VideoError as error:
                    yield Failure.of(clip, error)
                except CaptionError as error:
                    yield Failure.of(clip, CaptionError(f"{name}: {error}"))
