"""Faithfulness and coverage: COAHA's repair. Higher is better."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clipsay.text import tagging, vectors
from clipsay.text.tagging import content_words


@dataclass(frozen=True)
class Faithfulness:
    faithfulness: float  # How much of the caption the references support, from 0 to 100.
    coverage: float  # How much of what the references agree on it says, from 0 to 100.
    unsupported: tuple[str, ...]  # The caption's words that the references do not support.
    missing: tuple[str, ...]  # Lemmas that most references have and the caption lacks.


def faithfulness(
    predictions: Sequence[str], references: Sequence[Sequence[str]]
) -> list[Faithfulness]:
    """Each clip's scores."""
    return [_score(*clip) for clip in zip(predictions, references, strict=True)]


def signature() -> str:
    return f"{tagging.signature()}|{vectors.signature()}"


def _score(prediction: str, references: Sequence[str]) -> Faithfulness:
    said = {word.lemma: word.text for word in content_words(prediction)}
    votes = Counter(x for text in references for x in {w.lemma: 1 for w in content_words(text)})
    if not (said and votes):
        return Faithfulness(0.0, 0.0, tuple(said.values()), ())
    table = vectors.word_vectors([*said, *votes])
    match = (np.stack([table[x] for x in said]) @ np.stack([table[x] for x in votes]).T).clip(0, 1)
    support, covered = match.max(axis=1), match.max(axis=0)
    return Faithfulness(
        100 * float(support.mean()),
        100 * float(np.average(covered, weights=np.square(list(votes.values())))),
        tuple(text for text, s in zip(said.values(), support, strict=True) if s < 0.5),
        tuple(
            x for x, s in zip(votes, covered, strict=True) if s < 0.5 < votes[x] / len(references)
        ),
    )
