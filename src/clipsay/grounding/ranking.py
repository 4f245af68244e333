"""Choosing among a clip's candidate sentences."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clipsay.decoding.consensus import agreement
from clipsay.decoding.sampling import Sample
from clipsay.geometry import unit
from clipsay.graphs import Floats
from clipsay.grounding.concepts import KINDS
from clipsay.grounding.grounder import Grounder, Sight

_ALIKE = 0.35  # The cosine above which two objects begin to repeat each other.


class Weights(NamedTuple):
    """What each measure of a sentence is worth."""

    consensus: float  # Its agreement with the sentences that the decoder wrote unaided.
    fluency: float  # The mean log-probability of its words,
    stumble: float  # and the least.
    length: float
    expected: float  # How much of it people would say too, rare words counting more.
    risk: float  # How much of it they would not.
    profile: float  # Its likeness to what sets this clip apart.
    look: float  # Its likeness to the frames, by the distilled text sides.
    pairs: float  # How many of its pairs of words no training caption has,
    triples: float  # and of its triples.
    echo: float  # How much its objects repeat each other, as "dog" and "puppy" do.


# Regressed on the CIDEr of candidates for held-out MSR-VTT clips, then rounded. The second leans
# further to picking out the right clip, and to grammar, which CIDEr does not see.
BRIEF = Weights(110, 1, 0.3, -0.6, 60, -9, 12, 2.5, -2, -2.4, -40)
SPECIFIC = Weights(100, 3, 0.5, 0, 80, -16, 35, 10, -6, -4, -60)


def ranked(
    candidates: Sequence[Sample], sight: Sight, grounder: Grounder, brief: bool
) -> list[Sample]:
    """The best first."""
    scores = measures(candidates, sight, grounder) @ (BRIEF if brief else SPECIFIC)
    return [candidates[place] for place in np.argsort(-scores, kind="stable")]


def measures(candidates: Sequence[Sample], sight: Sight, grounder: Grounder) -> Floats:
    """(candidates, the fields of `Weights`). The first half of them were written unaided."""
    senses, concepts = grounder.senses, grounder.senses.concepts
    sentences = [candidate.words for candidate in candidates]
    agreed = agreement(sentences, concepts.rarity[concepts.of_word])
    np.fill_diagonal(agreed, 0)

    mentioned = list(map(concepts.mentioned, sentences))
    used = np.unique(np.concatenate(mentioned))
    bags = np.zeros((len(sentences), len(used)), np.float32)
    for bag, some in zip(bags, mentioned, strict=True):
        bag[np.searchsorted(used, some)] = concepts.rarity[some]
    shares, vectors = sight.shares[used], concepts.vectors[used]
    objects = (bags > 0) * (concepts.kinds[used] == KINDS.index("object"))
    echoes = (np.triu(vectors @ vectors.T / len(senses.spreads), 1) - _ALIKE).clip(0)
    return np.column_stack(
        [
            agreed[:, : len(sentences) // 2].mean(1),
            [candidate.scores.mean() for candidate in candidates],
            [candidate.scores.min() for candidate in candidates],
            list(map(len, sentences)),
            bags @ shares,
            bags @ ((concepts.kinds[used] > 0) * (1 - shares) ** 20),
            unit(bags) @ unit(concepts.profile(sight.shares))[used],
            senses.space.unit(bags @ vectors) @ senses.query(sight.frames),
            grounder.phrases.unheard(sentences),
            (objects @ echoes * objects).sum(1),
        ]
    )
