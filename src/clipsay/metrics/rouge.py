"""ROUGE-L (Lin, 2004), from the best precision and the best recall, as in pycocoevalcap."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance.LCSseq import similarity as longest_common

from clipsay.metrics.ngrams import Floats

BETA = 1.2


def statistics(
    predictions: Sequence[str], references: Sequence[Sequence[str]], beta: float = BETA
) -> Floats:
    """Each tokenised prediction's score, times 100."""
    clips = zip(predictions, references, strict=True)
    return np.array([100 * _score(prediction, clip, beta) for prediction, clip in clips])


def _score(prediction: str, references: Sequence[str], beta: float) -> float:
    # Unlike BLEU and CIDEr, pycocoevalcap's ROUGE-L does not split at a no-break space.
    said = prediction.split(" ")
    longest, recall = 0, 0.0
    for reference in references:
        known = reference.split(" ")
        common = longest_common(said, known)
        if common > longest:
            longest = common
        if common > recall * len(known):
            recall = common / len(known)
    if not prediction or not longest:
        return 0.0
    precision = longest / len(said)
    return (1 + beta**2) * precision * recall / (recall + beta**2 * precision)
