"""Search's best matches, kept only where the checker finds what was asked for."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from clipsay.captioning.inputs import file_clip
from clipsay.captioning.results import Failure, Hit
from clipsay.checking.claims import Claim, read_claim
from clipsay.errors import CaptionError, VideoError

if TYPE_CHECKING:
    from clipsay.captioning.model import Model

# Matches in a row that fail, after which worse ones are not tried: in all, and of one video.
PATIENCE, _PATIENCE_A_VIDEO = 8, 4


def confirmed(
    model: "Model", text: str, matches: Iterable[Hit], top: int, per_video: int
) -> list[Hit | Failure]:
    """Only these get captions. A text that cannot be checked keeps its best, with no support."""
    claim: Claim | None = None
    with suppress(CaptionError):
        claim = read_claim(text)
    hits: list[Hit] = []
    spans, failures, listed, misses = [], {}, Counter[object](), Counter[object]()
    for match in matches:
        if len(hits) == top or misses.total() == PATIENCE:
            break
        if (
            listed[video := (match.video, match.id)] == per_video
            or misses[video] == _PATIENCE_A_VIDEO
        ):
            continue
        clip = file_clip(match.video, match.start, match.end)
        try:
            features = model.pipeline.features(clip)
        except VideoError as error:
            failures[match.video] = Failure(match.video, str(error), match.id)
            continue
        support = model.checker.check([features], [claim])[0].support if claim else None
        if support is not None and support < 0.5:
            misses[video] += 1
        else:
            misses.clear()
            hits.append(replace(match, support=support))
            spans.append((clip, features))
            listed[video] += 1
    said = zip(hits, model.describe(spans), strict=True)
    return [*(replace(hit, caption=each.caption) for hit, each in said), *failures.values()]
