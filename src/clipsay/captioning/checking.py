"""Clips and the captions that came with them, to a verdict on each caption."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from clipsay.captioning.grounded import GroundedWriter
from clipsay.captioning.results import Failure, Results
from clipsay.datasets import Clip
from clipsay.errors import CaptionError, VideoError
from clipsay.features.pipeline import Pipeline


def check_clips(clips: Sequence[Clip], pipeline: Pipeline, writer: GroundedWriter) -> Results:
    """A result for each caption, in order. A clip's video is read once for all of its captions."""
    with closing(pipeline.parts(clips, shots=None)) as each:
        for clip, parts in zip(clips, each, strict=True):
            video = None if clip.video is None else str(clip.video)
            read = list(parts)
            for caption in clip.captions or [""]:
                try:
                    checked = writer.check(read, caption)
                    yield replace(checked, video=video, id=clip.id or None)
                except VideoError as error:
                    yield Failure(video, str(error), clip.id or None)
                except CaptionError as error:
                    yield Failure(video, f"{clip.id or video}: {error}", clip.id or None)
