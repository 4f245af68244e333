"""Parts of clips to captions, several at a time, whichever clips they belong to."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence

from clipsay.captioning.results import Caption, Failure, Results
from clipsay.datasets import Clip
from clipsay.errors import VideoError
from clipsay.features.extractor import Features
from clipsay.features.pipeline import Parts

Span = tuple[Clip, Features]
Describe = Callable[[Sequence[Span]], list[Caption]]
_Item = Span | Failure | None  # None ends a clip.
_LONGEST_WAIT = 15.0  # Seconds, after which a batch of slow files goes as it is.


def in_batches(
    clips: Sequence[Clip], each: Iterable[Parts], describe: Describe, size: int
) -> Iterator[Results]:
    """For each clip in turn, its results."""
    results = _described(_items(clips, each), describe, size)
    for _ in clips:
        yield (own := iter(results.__next__, None))
        deque(own, maxlen=0)  # Whatever the caller left is not the next clip's.


def _items(clips: Sequence[Clip], each: Iterable[Parts]) -> Iterator[_Item]:
    for clip, parts in zip(clips, each, strict=True):
        for part in parts:
            yield Failure.of(clip, part) if isinstance(part, VideoError) else (clip, part)
        yield None


def _described(
    items: Iterable[_Item], describe: Describe, size: int
) -> Iterator[Caption | Failure | None]:
    waiting: list[_Item] = []
    spans: list[Span] = []
    since = 0.0

    def flush() -> Iterator[Caption | Failure | None]:
        captions = iter(describe(spans) if spans else ())
        yield from (next(captions) if isinstance(item, tuple) else item for item in waiting)
        waiting.clear()
        spans.clear()

    for item in items:
        since = since if waiting else time.monotonic()
        waiting.append(item)
        if isinstance(item, tuple):
            spans.append(item)
        if len(spans) in (0, size) or time.monotonic() - since > _LONGEST_WAIT:
            yield from flush()
    yield from flush()
