"""A grounder's senses, from the training clips and the text."""

from dataclasses import replace

import numpy as np
from scipy.linalg import inv
from scipy.sparse import csr_array
from scipy.special import logsumexp

from clipsay.arrays import Array, Floats
from clipsay.models.grounded.concepts import Concepts, rarity
from clipsay.models.grounded.kinship import implying
from clipsay.models.grounded.memory import Memory
from clipsay.models.grounded.senses import Senses
from clipsay.models.grounded.space import Space
from clipsay.models.grounded.training.corpus import Lemmas
from clipsay.models.grounded.training.distilling import Reading, distil, weighted

_CONCEPTS_A_CLIP = 64
_RIVALS = 8
_HUB_TEMPERATURE = 0.7
_LATER_BACKBONES = 0.5  # Their weight beside the first.
_TEXT_RIDGE, _VIDEO_RIDGE = 60, 2


def fit_senses(
    space: Space, frames: Floats, lemmas: Lemmas, shares: csr_array, reading: Reading
) -> Senses:
    """`frames` are those of the first rows of `shares`, and `reading` is the backbones'."""
    prior = np.maximum(shares.mean(0), 0.01 / shares.shape[0]).astype(np.float32)
    vectors = distil(reading, rarity(prior), space.unit)
    keys = weighted(shares, rarity(prior)) @ vectors
    keys, vectors = space.unit(keys - keys.mean(0)), space.unit(vectors)

    clips = space.unit(frames.mean(1))
    weights = 1 / space.cosines(clips, keys).std((0, 1)).clip(1e-3)
    weights[1:] *= _LATER_BACKBONES
    emphasis = np.repeat(weights, space.widths)
    emphasis /= max((clips * emphasis @ keys.T).std(), 1e-3)
    rivals = _rivals(vectors / np.sqrt(len(space.widths), dtype=np.float32), lemmas, shares, prior)
    spelling = lemmas.of_word, lemmas.word_shares
    concepts = Concepts(lemmas.names, lemmas.kinds, prior, vectors, rivals, rivals, *spelling)
    concepts = replace(concepts, implying=implying(lemmas.names, lemmas.kinds, concepts))
    described = remember(keys, shares, clips * emphasis, _TEXT_RIDGE)
    watched = remember(clips, shares[: len(clips)], ridge=_VIDEO_RIDGE)
    return Senses(space, concepts, described, watched, emphasis)


def _rivals(vectors: Floats, lemmas: Lemmas, shares: csr_array, prior: Floats) -> Array:
    """Common concepts of the same kind that look alike, but are seldom said of the same clip."""
    roots, count, found = shares.sqrt(), min(_RIVALS, len(prior)), []
    means = roots.mean(0)
    deviations = np.sqrt((shares.mean(0) - means**2).clip(1e-9))
    for rows in np.array_split(np.arange(len(prior)), len(prior) // 1000 + 1):
        products = (roots[:, rows].T @ roots).toarray() / shares.shape[0]
        together = (products - np.outer(means[rows], means)) / np.outer(
            deviations[rows], deviations
        )
        scores = vectors[rows] @ vectors.T - 0.7 * together - 0.5 * rarity(prior)
        scores -= 9 * (lemmas.kinds[rows, None] != lemmas.kinds)
        scores[np.arange(len(rows)), rows] = -np.inf
        found.append(np.argpartition(scores, -count)[:, -count:])
    return np.concatenate(found)


def remember(
    keys: Floats, shares: csr_array, queries: Floats | None = None, ridge: float = 1
) -> Memory:
    """Hubness is measured with `queries`, the first of which may be the keys' own clips."""
    hubness = np.zeros(len(keys))
    if queries is not None and len(queries) > 1:
        scores = queries @ keys.T / _HUB_TEMPERATURE
        np.fill_diagonal(scores, -np.inf)
        hubness = _HUB_TEMPERATURE * logsumexp(scores, 0, b=1 / len(queries))
    concepts = np.zeros((len(keys), _CONCEPTS_A_CLIP), np.intp)
    kept = np.zeros(concepts.shape, np.float32)
    for row, (start, stop) in enumerate(zip(shares.indptr, shares.indptr[1:], strict=False)):
        best = start + np.argsort(-shares.data[start:stop], kind="stable")[:_CONCEPTS_A_CLIP]
        concepts[row, : len(best)], kept[row, : len(best)] = shares.indices[best], shares.data[best]
    inverse = inv(keys.T @ keys + ridge * np.eye(keys.shape[1], dtype=np.float32))
    return Memory(keys, hubness.astype(np.float32), inverse, concepts, kept)


def joined(new: Memory, old: Memory) -> Memory:
    """With the ridge of the `old`."""
    names = "keys", "hubness", "concepts", "shares"
    rows = {name: np.concatenate([getattr(new, name), getattr(old, name)]) for name in names}
    return Memory(**rows, inverse=inv(inv(old.inverse) + new.keys.T @ new.keys))
