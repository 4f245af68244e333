"""Choosing among a clip's candidate sentences."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clipsay.decoding.consensus import agreement
from clipsay.decoding.sampling import Sample
from clipsay.graphs import Floats
from clipsay.grounding.grounder import Sight
from clipsay.grounding.senses import Senses
from clipsay.grounding.space import unit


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


# Fitted on held-out MSR-VTT clips: for CIDEr, and for CIDEr with picking out the right clip.
BRIEF = Weights(90, 3.6, 0, -1.4, 66, 0, 10, 2)
SPECIFIC = Weights(60, 4, 0.5, -0.5, 66, 0, 20, 6)


def best(candidates: Sequence[Sample], sight: Sight, senses: Senses, brief: bool) -> Sample:
    scores = measures(candidates, sight, senses) @ (BRIEF if brief else SPECIFIC)
    return candidates[int(scores.argmax())]


def measures(candidates: Sequence[Sample], sight: Sight, senses: Senses) -> Floats:
    """(candidates, the fields of `Weights`). The first half of them were written unaided."""
    concepts, sentences = senses.concepts, [candidate.words for candidate in candidates]
    agreed = agreement(sentences, concepts.rarity[concepts.of_word])
    np.fill_diagonal(agreed, 0)

    mentioned = list(map(concepts.mentioned, sentences))
    used = np.unique(np.concatenate(mentioned))
    bags = np.zeros((len(sentences), len(used)), np.float32)
    for bag, some in zip(bags, mentioned, strict=True):
        bag[np.searchsorted(used, some)] = concepts.rarity[some]
    shares = sight.shares[used]
    return np.column_stack(
        [
            agreed[:, : len(sentences) // 2].mean(1),
            [candidate.scores.mean() for candidate in candidates],
            [candidate.scores.min() for candidate in candidates],
            list(map(len, sentences)),
            bags @ shares,
            bags @ ((concepts.kinds[used] > 0) * (1 - shares) ** 20),
            unit(bags) @ unit(concepts.profile(sight.shares))[used],
            senses.space.unit(bags @ concepts.vectors[used]) @ senses.query(sight.frames),
        ]
    )
