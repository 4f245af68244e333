"""The path of every caption: decode, write and check, merge."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from clipsay.datasets import Clip
from clipsay.errors import ClipsayError
from clipsay.features.extractor import Features
from clipsay.features.reader import FeatureSource, Parts, Watch
from clipsay.models.config import Style
from clipsay.pipeline.merging import merged
from clipsay.results import Caption, Failure, Results

Span = tuple[Clip, Features]
Describe = Callable[[Sequence[Span]], list[Caption]]
_Item = Span | Failure | None  # None ends a clip.
_LONGEST_WAIT = 15.0  # Seconds, after which a batch of slow files goes as it is.


@dataclass(frozen=True)
class Options:
    """All that a run's captions depend on, besides the model and the footage."""

    style: Style = "default"
    shots: bool | None = None  # None cuts only long videos.
    merge: bool = True  # Neighbouring shots that say the same.
    prefix: str = ""  # Put before each caption, as it is. It is not checked.


def caption_clips(
    clips: Sequence[Clip],
    source: FeatureSource,
    describe: Describe,
    batch_size: int,
    options: Options,
    watch: Watch,
) -> Generator[Results, None, None]:
    """For each clip in turn, its results. A batch may hold the shots of several clips."""
    with closing(source.parts(clips, options.shots, watch)) as decoded:
        checked = _in_batches(_items(clips, decoded), describe, batch_size)
        for _ in clips:
            own = iter(checked.__next__, None)
            yield _prefixed(merged(own) if options.merge else own, options.prefix)
            deque(own, maxlen=0)  # Whatever the caller left is not the next clip's.


def _prefixed(results: Results, prefix: str) -> Results:
    for result in results:
        yield (
            replace(result, caption=prefix + result.caption)
            if isinstance(result, Caption)
            else result
        )


def _items(clips: Sequence[Clip], each: Iterable[Parts]) -> Iterator[_Item]:
    for clip, parts in zip(clips, each, strict=True):
        for part in parts:
            yield Failure.of(clip, part) if isinstance(part, ClipsayError) else (clip, part)
        yield None


def _in_batches(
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
