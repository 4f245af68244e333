"""The shots that best match a text."""

import heapq
import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from clipsay.captioning.results import Failure, Hit
from clipsay.datasets import Clip
from clipsay.errors import UsageError
from clipsay.graphs import Floats
from clipsay.search.index import Entry, Index
from clipsay.search.space import Space

if TYPE_CHECKING:
    from clipsay.captioning.model import Model

_LONGEST_TEXT = 2000  # Characters. The backbones read about 60 words.


def search(
    model: "Model", text: str, inputs: Sequence[Clip | Failure], top: int
) -> list[Hit | Failure]:
    _check(text, top)
    space = Space(model.folder, model.engine)
    index, query = Index(model, space), space.text(text)
    clips = [item for item in dict.fromkeys(inputs) if isinstance(item, Clip)]
    failures = [item for item in inputs if isinstance(item, Failure)]

    def scored() -> Iterator[tuple[Entry, Floats]]:
        for entry in index.entries(clips):
            if isinstance(entry, Failure):
                failures.append(entry)
            else:
                frames = entry.vectors.reshape(-1, len(query)).astype(np.float32) @ query
                yield entry, frames.reshape(-1, model.folder.config.recipe.frames)

    # The best shots lie in no more videos than there are shots to list.
    best = heapq.nlargest(top, scored(), key=lambda pair: _pooled(pair[1]).max())
    hits = (hit for entry, scores in best for hit in _hits(entry, scores))
    return [*heapq.nlargest(top, hits, key=lambda hit: hit.score), *failures]


def _check(text: str, top: int) -> None:
    if not any(map(str.isalnum, text)):
        raise UsageError("the text to search for has no words")
    if len(text) > _LONGEST_TEXT:
        raise UsageError(f"the text to search for is over {_LONGEST_TEXT} characters")
    if text.encode(errors="replace").decode() != text:
        raise UsageError("the text to search for is not UTF-8")
    if top < 1:
        raise UsageError(f"top must be at least 1, not {top}")


def _pooled(scores: Floats) -> Floats:
    """Each part's score, between the mean of its frames' and the best. It beat both on MSR-VTT."""
    pooled: Floats = np.logaddexp.reduce(scores, axis=1) - np.log(scores.shape[1])
    return pooled


def _hits(entry: Entry, scores: Floats) -> Iterator[Hit]:
    """A shot that was merged from several parts is as good as its best. scores: (parts, frames)."""
    outline, pooled, clip = json.loads(entry.outline), _pooled(scores), entry.clip
    starts, ends = np.transpose(outline["parts"])
    for start, end, caption, warning in outline["shots"]:
        first, after = np.searchsorted(starts, [start, end])
        part = first + pooled[first:after].argmax()
        share = (scores[part].argmax() + 0.5) / scores.shape[1]
        time = round(float(starts[part] + share * (ends[part] - starts[part])), 3)
        score = float(pooled[part])
        yield Hit(str(clip.video), start, end, caption, score, time, clip.id or None, warning)
