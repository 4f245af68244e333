"""The shots that best match a text."""

import heapq
import json
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from clipsay.arrays import Floats
from clipsay.datasets import Clip
from clipsay.errors import UsageError
from clipsay.results import Failure, Hit
from clipsay.search.index import Entry, Index

_LONGEST_TEXT = 2000  # Characters. The backbones read about 60 words.


class _Scored(NamedTuple):
    entry: Entry
    scores: Floats  # (parts, frames)
    pooled: Floats  # (parts,)


def ranked(
    index: Index, text: str, inputs: Sequence[Clip | Failure], most_videos: int
) -> tuple[list[Hit], list[Failure]]:
    """The best videos' shots, best first and without captions; and the inputs that failed."""
    clips = [*{replace(item, captions=()): None for item in inputs if isinstance(item, Clip)}]
    failures = [item for item in inputs if isinstance(item, Failure)]

    def readable() -> Iterator[Entry]:
        for entry in index.entries(clips):
            if isinstance(entry, Failure):
                failures.append(entry)
            else:
                yield entry

    # The text sides load while the files are looked up.
    with ThreadPoolExecutor(1) as pool:
        scored = _scored(readable(), pool.submit(index.space.text, text), index.space.frame_count)
        best = heapq.nlargest(most_videos, scored, key=lambda video: video.pooled.max())
    matches = (hit for video in best for hit in _hits(video))
    return sorted(matches, key=attrgetter("score"), reverse=True), failures


def check_query(text: str, top: int) -> None:
    if not any(map(str.isalnum, text)):
        raise UsageError("the text to search for has no words")
    if len(text) > _LONGEST_TEXT:
        raise UsageError(f"the text to search for is over {_LONGEST_TEXT} characters")
    if text.encode(errors="replace").decode() != text:
        raise UsageError("the text to search for is not UTF-8")
    if top < 1:
        raise UsageError(f"top and per_video must be at least 1, not {top}")


def _scored(entries: Iterator[Entry], query: Future[Floats], frames: int) -> Iterator[_Scored]:
    """Entries wait until the query is ready."""
    waiting: list[Entry] = []
    for entry in entries:
        waiting.append(entry)
        if query.done():
            yield from (_score(ready, query.result(), frames) for ready in waiting)
            waiting.clear()
    yield from (_score(ready, query.result(), frames) for ready in waiting)


def _score(entry: Entry, query: Floats, frames: int) -> _Scored:
    """A part's score lies between its frames' mean and their best, which it beat on MSR-VTT."""
    scores = entry.vectors.reshape(-1, frames, len(query)).astype(np.float32) @ query
    return _Scored(entry, scores, np.logaddexp.reduce(scores, axis=1) - math.log(frames))


def _hits(video: _Scored) -> Iterator[Hit]:
    (entry, scores, pooled), clip = video, video.entry.clip
    for part, (start, end, warning, times) in enumerate(json.loads(entry.outline)):
        score, time = float(pooled[part]), times[scores[part].argmax()]
        yield Hit(str(clip.video), start, end, "", score, time, clip.id or None, warning)
