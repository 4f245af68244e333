"""The shots that best match a text."""

import heapq
import json
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from clipsay.captioning.results import Failure, Hit
from clipsay.datasets import Clip
from clipsay.errors import UsageError
from clipsay.graphs import Floats
from clipsay.search.confirming import PATIENCE, confirmed
from clipsay.search.index import Entry, Index
from clipsay.search.space import Space

if TYPE_CHECKING:
    from clipsay.captioning.model import Model

_LONGEST_TEXT = 2000  # Characters. The backbones read about 60 words.


class _Scored(NamedTuple):
    entry: Entry
    scores: Floats  # (parts, frames)
    pooled: Floats  # (parts,)


def search(
    model: "Model", text: str, inputs: Sequence[Clip | Failure], top: int, per_video: int
) -> list[Hit | Failure]:
    _check(text, min(top, per_video))
    space = Space(model.folder, model.engine)
    index = Index(model, space)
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
        query = pool.submit(space.text, text)
        scored = _scored(readable(), query, model.folder.config.recipe.frames)
        # The best shots lie in no more videos than there are shots to try.
        tried = top if index.has_captions else top * PATIENCE
        best = heapq.nlargest(tried, scored, key=lambda video: video.pooled.max())
    by_score = attrgetter("score")
    if index.has_captions:
        hits = (hit for video in best for hit in heapq.nlargest(per_video, _hits(video), by_score))
        return [*heapq.nlargest(top, hits, by_score), *failures]
    matches = sorted((hit for video in best for hit in _hits(video)), key=by_score, reverse=True)
    return [*confirmed(model, text, matches, top, per_video), *failures]


def _check(text: str, top: int) -> None:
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
    """A shot that was merged from several parts is as good as its best."""
    (entry, scores, pooled), clip = video, video.entry.clip
    outline = json.loads(entry.outline)
    starts, ends = np.transpose(outline["parts"])
    for start, end, caption, warning in outline["shots"]:
        first, after = np.searchsorted(starts, [start, end])
        part = first + pooled[first:after].argmax()
        share = ((frame := scores[part].argmax()) + 0.5) / scores.shape[1]
        time = round(float(starts[part] + share * (ends[part] - starts[part])), 3)
        time = outline["times"][part][frame] if outline.get("times") else time
        score = float(pooled[part])
        yield Hit(str(clip.video), start, end, caption, score, time, clip.id or None, warning)
