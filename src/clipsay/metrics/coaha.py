"""COAHA: object and action hallucination (Ullah and Mohanta, 2022, section 3.6)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from statistics import fmean

from clipsay.text import tagging
from clipsay.text import vectors as text_vectors
from clipsay.text.claims import Claim, claims_by_text
from clipsay.text.tagging import Kind, content_words
from clipsay.text.tokens import tokenize
from clipsay.text.vectors import Vectors, word_vectors


@dataclass(frozen=True)
class Hallucination:
    oh: float  # Object hallucination, times 100.
    ah: float  # Action hallucination, times 100.
    objects: tuple[str, ...]  # The objects that no reference has, as the caption spells them.
    actions: tuple[str, ...]  # Likewise, the actions.

    @property
    def coaha(self) -> float:
        return self.oh + self.ah  # Eq. 14


@dataclass(frozen=True)
class _Mentions:
    """One clip's objects, or its actions."""

    referenced: list[str]  # N in Eq. 16, as lemmas.
    hallucinated: dict[str, str]  # H in Eq. 15, from lemma to spelling.

    def words_to_compare(self) -> list[str]:
        return [*self.referenced, *self.hallucinated] if self.hallucinated else []

    def distance(self, vectors: Mapping[str, Vectors]) -> float:
        """Eq. 16, summed over H. With nothing to compare it to, a word counts as unrelated."""
        if not (self.referenced and self.hallucinated):
            return float(len(self.hallucinated))
        centre = sum(vectors[lemma] for lemma in self.referenced) / len(self.referenced)
        return sum(max(0.0, 1 - float(vectors[lemma].dot(centre))) for lemma in self.hallucinated)


def coaha(
    predictions: Sequence[str], references: Sequence[Sequence[str]], vectors: Path | None = None
) -> list[Hallucination]:
    """Each clip's scores. `vectors` is a fastText .vec file, to use in place of MiniLM."""
    claims = claims_by_text(frozenset(chain(*references)))
    clips = [
        _mentions(prediction, {claim for text in captions for claim in claims[text]})
        for prediction, captions in zip(predictions, references, strict=True)
    ]
    words = (word for clip in clips for mentions in clip for word in mentions.words_to_compare())
    table = word_vectors(words, vectors)
    scores = []
    for (objects, actions), captions in zip(clips, references, strict=True):
        scale = 100 / _mean_length(captions)  # Eq. 15
        scores.append(
            Hallucination(
                oh=scale * objects.distance(table),
                ah=scale * actions.distance(table),
                objects=tuple(objects.hallucinated.values()),
                actions=tuple(actions.hallucinated.values()),
            )
        )
    return scores


def signature(vectors: Path | None = None) -> str:
    return f"{tagging.signature()}|{text_vectors.signature(vectors)}"


def _mentions(prediction: str, known: set[Claim]) -> tuple[_Mentions, _Mentions]:
    said = content_words(prediction)

    def of(kind: Kind) -> _Mentions:
        referenced = sorted(claim.lemma for claim in known if claim.kind == kind)
        new = [word for word in said if word.kind == kind and (word.lemma, kind) not in known]
        return _Mentions(referenced, {word.lemma: word.text for word in new})

    return of("object"), of("action")


def _mean_length(captions: Sequence[str]) -> float:
    return max(1.0, fmean([len(tokenize(caption)) for caption in captions] or [0]))
