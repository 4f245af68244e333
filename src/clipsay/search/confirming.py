"""Search's best matches, kept only where the checker finds what was asked for."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from clipsay.checking.claims import Claim
from clipsay.checking.clips import ClipChecker
from clipsay.datasets import Clip
from clipsay.errors import CaptionError, VideoError
from clipsay.inputs import file_clip
from clipsay.results import Caption, Failure, Hit

# Matches in a row that fail, after which worse ones are not tried: in all, and of one video.
PATIENCE, _PATIENCE_A_VIDEO = 8, 4


def confirmed(
    text: str,
    matches: Iterable[Hit],
    clips: ClipChecker,
    describe: Callable[[Sequence[Clip]], list[Caption]],
    top: int,
    per_video: int,
) -> list[Hit | Failure]:
    """Only these get captions. A text that cannot be checked keeps its best, with no support."""
    claim: Claim | None = None
    with suppress(CaptionError):
        claim = clips.checker.claim(text)
    hits: list[Hit] = []
    spans, failures, listed, misses = [], {}, Counter[object](), Counter[object]()
    for match in matches:
        if len(hits) == top or misses.total() == PATIENCE:
            break
        video = match.video, match.id
        if listed[video] == per_video or misses[video] == _PATIENCE_A_VIDEO:
            continue
        span = file_clip(match.video, match.start, match.end)
        try:
            features = clips.reader.features(span)
        except VideoError as error:
            failures[match.video] = Failure(match.video, str(error), match.id)
            continue
        support = clips.check([features], [claim])[0].support if claim else None
        if support is not None and support < 0.5:
            misses[video] += 1
        else:
            misses.clear()
            hits.append(replace(match, support=support))
            spans.append(span)
            listed[video] += 1
    said = zip(hits, describe(spans), strict=True)
    return [*(replace(hit, caption=each.caption) for hit, each in said), *failures.values()]
