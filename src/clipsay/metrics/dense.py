"""ActivityNet's dense-captioning evaluation (Krishna and others, 2017), as in `densevid_eval`.

At each threshold, a predicted segment is scored against every reference segment that it overlaps
by that much, or against nonsense if there is none. Each video is a corpus of its own, and a score
is the mean over videos and thresholds.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from clipsay.datasets.segments import Segment, Timeline
from clipsay.metrics import cider
from clipsay.metrics.ngrams import Floats, References, Sentences
from clipsay.metrics.suite import METRICS, Measurement, ReferenceSet, System, averaged

THRESHOLDS = (0.3, 0.5, 0.7, 0.9)
_NONSENSE = "abc123!@#"  # The official script's. Its length counts in BLEU and METEOR.


class DenseScorer:
    """One system's segments of each video, against that video's references."""

    def __init__(
        self, system: Sequence[Timeline], videos: Sequence[Timeline], truth: ReferenceSet
    ) -> None:
        """Of `truth`, only the settings are used."""
        pairs: dict[tuple[str, str], int] = {}  # Each pair of texts is scored once.
        self._corpora: list[tuple[int, ...]] = []  # The pairs of each video at each threshold.
        self._detection = np.zeros((len(videos), len(THRESHOLDS), 2))
        for video, (ours, theirs) in enumerate(zip(system, videos, strict=True)):
            predicted, known = ours.segments, theirs.segments
            overlaps = _overlaps(predicted, known)
            for at, threshold in enumerate(THRESHOLDS):
                matches = overlaps >= threshold
                texts = _paired_texts(predicted, known, matches)
                self._corpora.append(tuple(pairs.setdefault(each, len(pairs)) for each in texts))
                if predicted:
                    self._detection[video, at] = [100 * matches.any(axis).mean() for axis in (1, 0)]
        said, references = zip(*pairs or [("", _NONSENSE)], strict=True)
        self._system = System(said)
        self._truth = replace(truth, captions=[[text] for text in references])

    def measure(self, name: str) -> Measurement:
        """A row for each video. `segments` gives the precision and recall of the times alone."""
        if name == "segments":
            return _over_thresholds(self._detection, f"tiou={','.join(map(str, THRESHOLDS))}")
        scores = np.zeros((len(self._corpora), len(METRICS[name].labels)))
        if name == "cider" and self._truth.corpus is None:
            signature = cider.signature("video")
            scores[:, 0] = list(map(cache(self._cider), self._corpora))
        else:
            each = METRICS[name].measure(self._system, self._truth)
            signature = each.signature
            for at, pairs in enumerate(self._corpora):
                if pairs:
                    scores[at] = each.score(each.rows[list(pairs)].sum(axis=0))
        return _over_thresholds(scores.reshape(*self._detection.shape[:2], -1), signature)

    def _cider(self, pairs: tuple[int, ...]) -> float:
        """With document frequencies from these pairs alone, so one pair scores 0."""
        if len(pairs) < 2:
            return 0.0
        said, known = self._system.sentences(self._truth.tokeniser).lines, self._truth.lines
        scorer = cider.Cider(References([known[at] for at in pairs]))
        return float(scorer.statistics(Sentences([said[at] for at in pairs])).mean())


def _overlaps(predicted: Sequence[Segment], known: Sequence[Segment]) -> Floats:
    """Intersection over union in time: [predicted, known]."""
    ours, theirs = (
        np.array([(each.start, each.end) for each in side]).reshape(-1, 2)
        for side in (predicted, known)
    )
    starts, ends = (ours[:, :1], theirs[:, 0]), (ours[:, 1:], theirs[:, 1])
    shared = np.maximum(np.minimum(*ends) - np.maximum(*starts), 0)
    # With the official script's 1e-8, an overlap of exactly a threshold falls short of it.
    overlaps: Floats = shared / (np.maximum(*ends) - np.minimum(*starts) + 1e-8)
    return overlaps


def _paired_texts(
    predicted: Sequence[Segment], known: Sequence[Segment], matches: NDArray[np.bool_]
) -> list[tuple[str, str]]:
    return [
        (segment.caption, reference)
        for segment, row in zip(predicted, matches, strict=True)
        for reference in [known[at].caption for at in row.nonzero()[0]] or [_NONSENSE]
    ]


def _over_thresholds(scores: Floats, signature: str) -> Measurement:
    """From [video, threshold, key]."""
    by_overlap = dict(zip(THRESHOLDS, scores.mean(axis=0).tolist(), strict=True))
    return replace(averaged(scores.mean(axis=1), signature), by_overlap=by_overlap)
