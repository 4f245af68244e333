"""A grounder's senses, from the training clips and the text."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logsumexp

from clipsay.graphs import Array, Floats
from clipsay.grounding.concepts import Concepts, rarity
from clipsay.grounding.memory import Memory
from clipsay.grounding.senses import Senses
from clipsay.grounding.space import Space
from clipsay.training.grounded.corpus import Lemmas
from clipsay.training.grounded.distilling import distil, weighted

_CONCEPTS_A_CLIP = 64
_RIVALS = 8
_HUB_TEMPERATURE = 0.7
_LATER_BACKBONES = 0.5  # Their weight beside the first.


def fit_senses(
    space: Space,
    frames: Floats,
    lemmas: Lemmas,
    shares: csr_array,
    sample: tuple[Sequence[str], csr_array],
    read: Callable[[Sequence[str]], Floats],
) -> Senses:
    """`frames` are those of the first rows of `shares`.

    `read` gives texts' vectors by the backbones, and `sample` some captions with their mentions.
    """
    prior = np.maximum(shares.mean(0), 0.01 / shares.shape[0]).astype(np.float32)
    texts, bags = sample
    words, sentences = (space.unit(v - v.mean(0)) for v in map(read, (lemmas.spellings, texts)))
    vectors = distil(words, weighted(bags, rarity(prior)), sentences)
    keys = weighted(shares, rarity(prior)) @ vectors
    keys, vectors = space.unit(keys - keys.mean(0)), space.unit(vectors)

    clips = space.unit(frames.mean(1))
    weights = 1 / space.cosines(clips, keys).std((0, 1)).clip(1e-3)
    weights[1:] *= _LATER_BACKBONES
    emphasis = np.repeat(weights, space.widths)
    emphasis /= max((clips * emphasis @ keys.T).std(), 1e-3)
    described = remember(keys, shares, clips * emphasis)
    rivals = _rivals(vectors / np.sqrt(len(space.widths), dtype=np.float32), lemmas, shares, prior)
    concepts = Concepts(
        lemmas.names, lemmas.kinds, prior, vectors, rivals, lemmas.of_word, lemmas.word_shares
    )
    return Senses(
        space,
        concepts,
        described,
        remember(clips, shares[: len(clips)]),
        emphasis,
        space.cosines(clips, vectors).std((0, 1)).clip(1e-3),
    )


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


def remember(keys: Floats, shares: csr_array, queries: Floats | None = None) -> Memory:
    """Hubness is measured with `queries`, the first of which may be the keys' own clips."""
    hubness = np.zeros(len(keys))
    if queries is not None and len(queries) > 1:
        scores = queries @ keys.T / _HUB_TEMPERATURE
        np.fill_diagonal(scores, -np.inf)
        hubness = _HUB_TEMPERATURE * logsumexp(scores, 0, b=1 / len(queries))
    concepts = np.zeros((len(keys), _CONCEPTS_A_CLIP), np.int32)
    kept = np.zeros(concepts.shape, np.float32)
    for row, (start, stop) in enumerate(zip(shares.indptr, shares.indptr[1:], strict=False)):
        best = start + np.argsort(-shares.data[start:stop], kind="stable")[:_CONCEPTS_A_CLIP]
        concepts[row, : len(best)], kept[row, : len(best)] = shares.indices[best], shares.data[best]
    return Memory(keys, hubness.astype(np.float32), concepts, kept)
