"""Predicted segments beside the reference segments of their video, when their times differ."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from clipsay.datasets.clip import Clip
from clipsay.datasets.messages import counted
from clipsay.datasets.names import NameIndex, every_name
from clipsay.datasets.pairing import pair, unmatched
from clipsay.errors import DatasetError


@dataclass(frozen=True)
class Segment:
    start: float
    end: float
    caption: str


@dataclass(frozen=True)
class Timeline:
    """What one side says of a video."""

    id: str
    segments: Sequence[Segment]


def segments_differ(predictions: Sequence[Clip], references: Sequence[Clip], subset: bool) -> bool:
    """Whether a system chose its own segments, rather than describing the references'.

    With `subset`, more segments of a video whose references are all described are just left over.
    """
    if not any(map(_is_segment, references)):
        return False
    extra, missed = unmatched(predictions, references)
    candidates = filter(_is_segment, missed if subset else references)
    index = NameIndex((every_name(clip), clip) for clip in candidates)
    return any(index.find(every_name(clip))[1] for clip in filter(_is_segment, extra))


def pair_videos(
    predictions: Sequence[Clip], references: Sequence[Clip], *, subset: bool = False
) -> list[tuple[Timeline, Timeline]]:
    """As `pair` does, but video by video. A system may predict no segment of a video."""
    endless = [
        clip.id for clip in (*predictions, *references) if clip.captions and clip.end is None
    ]
    if endless and not subset:
        raise DatasetError(
            "the segments differ from the references', and to pair them by overlap each needs a "
            f"start and an end: {counted(endless, 'clip', 'with no end')}; --subset leaves them out"
        )
    ours, theirs = _by_video(predictions), _by_video(references)
    known = {
        name: [s for s in _segments(clips) if s.caption.strip()] for name, clips in theirs.items()
    }
    pairs = pair(
        [_whole(name, clips, _is_described(clips)) for name, clips in ours.items()],
        [_whole(name, clips, bool(known[name])) for name, clips in theirs.items()],
        subset=subset,
    )
    return [
        (Timeline(own.id, _segments(ours[own.id])), Timeline(other.id, known[other.id]))
        for own, other in pairs
    ]


def _is_segment(clip: Clip) -> bool:
    return bool(clip.captions) and clip.end is not None


def _is_described(clips: Sequence[Clip]) -> bool:
    return any(map(_is_segment, clips)) or not any(clip.error or clip.captions for clip in clips)


def _segments(clips: Sequence[Clip]) -> list[Segment]:
    return [
        Segment(clip.start or 0.0, clip.end, caption)
        for clip in clips
        if clip.end is not None
        for caption in clip.captions
    ]


def _by_video(clips: Sequence[Clip]) -> dict[str, list[Clip]]:
    videos = defaultdict(list)
    for clip in clips:
        name = clip.names[0]
        if clip.has_span and name == clip.id:  # The id is the segment's own.
            name = str(clip.video or next(iter(clip.aliases), name))
        videos[name].append(clip)
    return videos


def _whole(name: str, clips: Sequence[Clip], described: bool) -> Clip:
    """Stands for a video in `pair`, which asks of a caption only that it is there."""
    first, captions = clips[0], (name,) if described else ()
    return replace(first, id=name, captions=captions, start=None, end=None, aliases=first.names)
