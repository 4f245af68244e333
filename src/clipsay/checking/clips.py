"""Clips and their captions to supports, looking shot by shot where the whole leaves doubt."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import compress, repeat

import numpy as np

from clipsay.arrays import unit
from clipsay.checking.claims import Claim
from clipsay.checking.verdicts import Checker, Verdict, pool_verdicts
from clipsay.datasets import Clip
from clipsay.errors import CaptionError, ClipsayError, VideoError
from clipsay.features.extractor import Features
from clipsay.features.reader import FeatureReader, readable
from clipsay.results import Caption, Failure, Results

_LONGEST_GLANCE = 10.5  # Seconds. In a longer span, four frames may miss a brief event.
_SAME_SHOT = 0.75  # The least cosine between two frames of one shot.


@dataclass(frozen=True)
class ClipChecker:
    checker: Checker
    reader: FeatureReader  # Of the checker's recipe.

    def check_all(self, clips: Sequence[Clip]) -> Results:
        """A result for each caption, in order. A video is read once for all of its captions."""
        said = list(map(self._claims, clips))
        wanted = [any(isinstance(each, Claim) for each in claims) for claims in said]
        files = list(map(as_file, compress(clips, wanted)))
        with closing(self.reader.parts(files, shots=None)) as each:
            for clip, claims, is_read in zip(clips, said, wanted, strict=True):
                yield from self._results(clip, next(each) if is_read else (), claims)

    def check(
        self,
        parts: Iterable[Features | ClipsayError],
        claims: Sequence[Claim],
        clip: Clip | None = None,
    ) -> list[Caption]:
        """`parts` are a span, or the shots of a long one. `clip` says where to read more of it."""
        span, verdicts = self._check_parts(parts, claims)
        doubted = [n for n, verdict in enumerate(verdicts) if verdict.shown.min() < 0]
        if clip and doubted and not span.is_shot and not self._is_one_shot(span):
            with closing(self.reader.parts([as_file(clip)], shots=True)) as each:
                _, by_shot = self._check_parts(next(each), [claims[n] for n in doubted])
            for n, closer in zip(doubted, by_shot, strict=True):
                verdicts[n] = verdicts[n].or_better(closer)
        return [
            Caption(None, span.start, span.end, claim.text, *found.supports(), warning=span.warning)
            for claim, found in zip(claims, verdicts, strict=True)
        ]

    def _check_parts(
        self, parts: Iterable[Features | ClipsayError], claims: Sequence[Claim]
    ) -> tuple[Features, list[Verdict]]:
        """The last part, stretched back over them all, and a verdict on each claim."""
        starts, rows = [], []
        for part in map(readable, parts):
            starts.append(part.start)
            rows.append(self.checker.check(part, claims))
        return replace(part, start=starts[0]), [*map(pool_verdicts, zip(*rows, strict=True))]

    def _is_one_shot(self, span: Features) -> bool:
        frames = unit(span.streams[next(iter(self.checker.recipe.streams))])
        is_steady = np.einsum("aw,bw->ab", frames, frames).min() > _SAME_SHOT
        return bool(is_steady) and span.end - span.start <= _LONGEST_GLANCE

    def _claims(self, clip: Clip) -> list[Claim | Failure]:
        name = clip.id or clip.video
        if not clip.captions:
            cause = f"was not captioned: {clip.error}" if clip.error else "has no caption"
            return [Failure.of(clip, CaptionError(f"{name}: {cause}"))]

        def read(caption: str) -> Claim | Failure:
            try:
                return self.checker.claim(caption)
            except CaptionError as error:
                return Failure.of(clip, CaptionError(f"{name}: {error}"))

        return list(map(read, clip.captions))

    def _results(
        self, clip: Clip, parts: Iterable[Features | ClipsayError], said: Sequence[Claim | Failure]
    ) -> Results:
        results: Results
        try:
            claims = [each for each in said if isinstance(each, Claim)]
            checked = self.check(parts, claims, clip) if claims else []
            results = (replace(each, video=str(clip.video), id=clip.id or None) for each in checked)
        except VideoError as error:
            results = repeat(Failure.of(clip, error))
        yield from (next(results) if isinstance(each, Claim) else each for each in said)


def as_file(clip: Clip) -> Clip:
    """Without its id, a dataset's row can be read shot by shot, as a file is."""
    return replace(clip, id="") if clip.video else clip
