"""A clip's captions to a verdict on each, looking shot by shot where the whole leaves doubt."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np

from clipsay.captioning.results import Caption
from clipsay.checking.checker import Verdict, anywhere
from clipsay.checking.claims import Claim, read_claim
from clipsay.datasets import Clip
from clipsay.errors import VideoError
from clipsay.features.extractor import Features
from clipsay.features.pictures import Scene
from clipsay.features.pipeline import Pipeline, readable
from clipsay.models.vlm.model import Vlm

_ONE_TAKE = 10.5  # Seconds that are never split but at a cut.
_SAME_SHOT = 0.75  # The least cosine between a keyframe and a picture that stands for it.


class ClipChecker:
    def __init__(self, vlm: Vlm, pipeline: Pipeline) -> None:
        self._vlm, self.pipeline = vlm, pipeline

    def claim(self, text: str) -> Claim:
        return read_claim(text)

    def check(
        self,
        parts: Iterable[Features | VideoError],
        said: Sequence[Claim],
        clip: Clip | None = None,
    ) -> list[Caption]:
        spans, verdicts = self._verdicts(parts, said)
        [first, *_], last = spans, spans[-1]
        doubted = [n for n, verdict in enumerate(verdicts) if verdict.shown.min() < 0]
        if clip and doubted and not first.is_shot and not _is_seen_whole(first):
            with closing(self.pipeline.parts([replace(clip, id="")], shots=True)) as each:
                _, by_shot = self._verdicts(next(each), [said[n] for n in doubted])
            for n, closer in zip(doubted, by_shot, strict=True):
                verdicts[n] = verdicts[n].or_better(closer)
        return [
            Caption(
                None, first.start, last.end, claim.text, *found.supports(), warning=last.warning
            )
            for claim, found in zip(said, verdicts, strict=True)
        ]

    def by_part(
        self, parts: Iterable[Features | VideoError], said: Sequence[Claim]
    ) -> Iterator[tuple[Features, list[Verdict]]]:
        """Each claim is asked alone, so that its support does not depend on the others."""
        for features in map(readable, parts):
            seen = self._vlm.look(features)
            yield features, [self._vlm.check(seen, claim) for claim in said]

    def _verdicts(
        self, parts: Iterable[Features | VideoError], said: Sequence[Claim]
    ) -> tuple[list[Features], list[Verdict]]:
        """The first part and the last, and a verdict on each claim."""
        ends: list[Features] = []
        rows = []
        for features, verdicts in self.by_part(parts, said):
            ends = [*(ends[:1] or [features]), features]
            rows.append(verdicts)
        return ends, [anywhere(column) for column in zip(*rows, strict=True)]


def _is_seen_whole(features: Features) -> bool:
    if features.end - features.start > _ONE_TAKE:
        return False
    scene = Scene.of(features.streams)
    cosines = np.einsum("aw,bw->ab", scene.appearance[scene.chosen], scene.appearance)
    return bool(scene.blank or cosines.min() > _SAME_SHOT)
