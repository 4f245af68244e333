"""The parts of a grounder that are fitted in closed form: concept vectors and memories.

A text encoder is distilled into one vector for each concept, so that a sentence is their sum.
SigLIP2's own takes 11 GFLOP a sentence, which is too slow for a corpus or for a search.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import inv, solve
from scipy.sparse import csr_array, diags_array
from scipy.special import logsumexp

from clipsay.arrays import Array, Floats, unit
from clipsay.models.grounded.concepts import Concepts, find_hyponyms, idf
from clipsay.models.grounded.evidence import EvidenceExtractor, JointSpace, Memory
from clipsay.models.grounded.grounder import SentenceEmbedding
from clipsay.models.grounded.training.corpus import Lemmas
from clipsay.text.vectors import embed

_WORD_WEIGHT = 0.5  # A concept starts as this much of its word's own vector.
_WORDS_FOR_THE_MEAN = 300
_DISTILLATION_RIDGE, _TEXT_RIDGE, _VIDEO_RIDGE = 0.5, 60, 2
_CONCEPTS_A_CLIP = 64
_CONFUSABLES = 8
_HUBNESS_TEMPERATURE = 0.7
_LATER_BACKBONES = 0.5  # Their weight beside the first.


class TeacherVectors(NamedTuple):
    """A text encoder's vectors of each concept's word, and of a sample of the captions."""

    words: Floats
    sentences: Floats
    mentions: csr_array  # The concepts in those sentences.


def tf_idf(shares: csr_array, weights: Floats) -> csr_array:
    """Rows of length one. `weights` are the concepts' inverse document frequencies."""
    rows = shares @ diags_array(weights)
    return diags_array(1 / np.sqrt(rows.power(2).sum(1)).clip(1e-3)) @ rows


def affine_map(sources: Floats, targets: Floats, ridge: float = 0.1) -> Array:
    """By ridge regression. The last row is the offset."""
    centred = sources - sources.mean(0)
    gram = centred.T @ centred + ridge * np.eye(sources.shape[1], dtype=np.float32)
    linear = solve(gram, centred.T @ targets, assume_a="pos")
    return np.vstack([linear, targets.mean(0) - sources.mean(0) @ linear])


def fit_extractor(
    space: JointSpace, frames: Floats, lemmas: Lemmas, shares: csr_array, teacher: TeacherVectors
) -> EvidenceExtractor:
    """`frames` are those of the first rows of `shares`, and the `teacher` is the backbones."""
    prior = np.maximum(shares.mean(0), 0.01 / shares.shape[0]).astype(np.float32)
    vectors = _distil(teacher, idf(prior), space.normalise)
    keys = tf_idf(shares, idf(prior)) @ vectors
    keys, vectors = space.normalise(keys - keys.mean(0)), space.normalise(vectors)

    clips = space.normalise(frames.mean(1))
    weights = 1 / space.cosines(clips, keys).std((0, 1)).clip(1e-3)
    weights[1:] *= _LATER_BACKBONES
    query_scale = np.repeat(weights, space.widths)
    query_scale /= max((clips * query_scale @ keys.T).std(), 1e-3)

    unit_vectors = vectors / np.sqrt(len(space.widths), dtype=np.float32)
    confusables = _confusables(unit_vectors, lemmas, shares, prior)
    tables = lemmas.names, lemmas.kinds, prior, vectors, confusables
    concepts = Concepts(*tables, np.zeros(0, int), lemmas.of_word, lemmas.word_shares)
    concepts = replace(concepts, hyponyms=find_hyponyms(lemmas.names, lemmas.kinds, concepts))
    text_memory = build_memory(keys, shares, clips * query_scale, _TEXT_RIDGE)
    video_memory = build_memory(clips, shares[: len(clips)], ridge=_VIDEO_RIDGE)
    return EvidenceExtractor(space, concepts, text_memory, video_memory, query_scale)


def fit_sentence_embedding(
    extractor: EvidenceExtractor, shares: csr_array, teacher: TeacherVectors
) -> SentenceEmbedding:
    """`shares` are those of the text memory's clips, and the `teacher` is a sentence encoder."""
    weights = extractor.concepts.idf
    concepts = weights[:, None] * _distil(teacher, weights, unit)
    to_keys = affine_map(unit(shares @ concepts), extractor.text_memory.keys, ridge=1)
    return SentenceEmbedding(concepts, to_keys[:-1].T)


def extend_sentence_embedding(parent: SentenceEmbedding, concepts: Concepts) -> SentenceEmbedding:
    """The concepts that `parent` lacks get their own words' vectors, without distillation."""
    known = len(parent.concepts)
    mean = embed(concepts.names[:_WORDS_FOR_THE_MEAN]).mean(0)
    added = unit(embed(concepts.names[known:]) - mean)
    added *= _WORD_WEIGHT * concepts.idf[known:, None]
    return replace(parent, concepts=np.vstack([parent.concepts, added]))


def build_memory(
    keys: Floats, shares: csr_array, queries: Floats | None = None, ridge: float = 1
) -> Memory:
    """Hubness is measured with `queries`, the first of which may be the keys' own clips."""
    hubness = np.zeros(len(keys))
    if queries is not None and len(queries) > 1:
        scores = queries @ keys.T / _HUBNESS_TEMPERATURE
        np.fill_diagonal(scores, -np.inf)
        hubness = _HUBNESS_TEMPERATURE * logsumexp(scores, 0, b=1 / len(queries))
    concepts = np.zeros((len(keys), _CONCEPTS_A_CLIP), np.intp)
    kept = np.zeros(concepts.shape, np.float32)
    for row, (start, stop) in enumerate(zip(shares.indptr, shares.indptr[1:], strict=False)):
        best = start + np.argsort(-shares.data[start:stop], kind="stable")[:_CONCEPTS_A_CLIP]
        concepts[row, : len(best)], kept[row, : len(best)] = shares.indices[best], shares.data[best]
    inverse = inv(keys.T @ keys + ridge * np.eye(keys.shape[1], dtype=np.float32))
    return Memory(keys, hubness.astype(np.float32), inverse, concepts, kept)


def join_memories(new: Memory, old: Memory) -> Memory:
    """With the ridge of the `old`."""
    names = "keys", "hubness", "concepts", "shares"
    rows = {name: np.concatenate([getattr(new, name), getattr(old, name)]) for name in names}
    return Memory(**rows, inverse_gram=inv(inv(old.inverse_gram) + new.keys.T @ new.keys))


def _distil(
    teacher: TeacherVectors, weights: Floats, normalise: Callable[[Array], Floats]
) -> Floats:
    """Corrects the teacher's words, so that their sums give its sentences. Both are centred."""
    words, sentences = (normalise(v - v.mean(0)) for v in (teacher.words, teacher.sentences))
    bags, vectors = tf_idf(teacher.mentions, weights), _WORD_WEIGHT * words
    guesses = bags @ vectors
    errors = sentences - (guesses - guesses.mean(0))
    # Concepts that no sentence of the sample mentions stay as they start.
    used = np.unique(bags.indices)
    bags = bags[:, used]
    gram = (bags.T @ bags).toarray() + _DISTILLATION_RIDGE * np.eye(len(used), dtype=np.float32)
    vectors[used] += solve(gram, bags.T @ errors, assume_a="pos")
    return vectors


def _confusables(vectors: Floats, lemmas: Lemmas, shares: csr_array, prior: Floats) -> Array:
    """Common concepts of the same kind that look alike, but are seldom said of the same clip."""
    roots, count, found = shares.sqrt(), min(_CONFUSABLES, len(prior)), []
    means = roots.mean(0)
    spreads = np.sqrt((shares.mean(0) - means**2).clip(1e-9))
    for rows in np.array_split(np.arange(len(prior)), len(prior) // 1000 + 1):
        products = (roots[:, rows].T @ roots).toarray() / shares.shape[0]
        correlation = (products - np.outer(means[rows], means)) / np.outer(spreads[rows], spreads)
        scores = vectors[rows] @ vectors.T - 0.7 * correlation - 0.5 * idf(prior)
        scores -= 9 * (lemmas.kinds[rows, None] != lemmas.kinds)
        scores[np.arange(len(rows)), rows] = -np.inf
        found.append(np.argpartition(scores, -count)[:, -count:])
    return np.concatenate(found)
