"""BLEU (Papineni and others, 2002), with the closest reference's length, as in pycocoevalcap."""

import numpy as np

from clipsay.metrics.ngrams import Floats, References, Sentences

# pycocoevalcap adds these to every fraction. They show in a clip that has no 4-gram right.
_TINY, _SMALL = 1e-15, 1e-9


def statistics(predictions: Sentences, references: References) -> Floats:
    """For each clip: n-grams right by order, n-grams tried by order, its length, the target's."""
    clips = np.arange(len(predictions))
    right = []
    for order, (ours, theirs) in enumerate(references.shared(predictions, clips)):
        said = predictions.counts[order]
        most = np.zeros_like(said.times)
        np.maximum.at(most, ours, references.counts[order].times[theirs])
        right.append(np.bincount(said.sentence, np.minimum(said.times, most), len(clips)))
    tried = [np.maximum(predictions.lengths - order, 0) for order in range(predictions.orders)]

    gap = np.abs(references.lengths - predictions.lengths[references.clip])
    span = references.lengths.max() + 1
    closest = np.minimum.reduceat(gap * span + references.lengths, references.first) % span
    return np.column_stack([*right, *tried, predictions.lengths, closest]).astype(np.float64)


def scores(totals: Floats) -> Floats:
    """BLEU-1 and up, times 100, along the last axis, from any sum of clips' statistics."""
    right, tried = np.split(totals[..., :-2], 2, axis=-1)
    products = np.cumprod((right + _TINY) / (tried + _SMALL), axis=-1)
    shortfall = (totals[..., -1:] + _SMALL) / (totals[..., -2:-1] + _TINY)
    brevity = np.exp(np.minimum(1 - shortfall, 0))
    bleu: Floats = 100 * brevity * products ** (1 / np.arange(1, right.shape[-1] + 1))
    return bleu
