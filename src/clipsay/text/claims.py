"""What a caption's words claim, and how far one word supports another."""

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np

from clipsay.text.tagging import Kind, content_words_of
from clipsay.text.thesaurus import Meaning, information, meaning
from clipsay.text.vectors import Vectors

# Cosines between MiniLM's word vectors.
_UNRELATED = 0.3  # "man" and "cat" are below it.
_NEAR = 0.5  # "guy" and "man" are above it; "wok" and "pan" are not.
_SYNONYMOUS = 0.85  # "sea" and "ocean" are above it; "two" and "three" are not.

_LIGHT_WEIGHT = 0.3
# These frame or quantify a claim without making one, as in "is seen starting to use a piece of".
_LIGHT_WORDS = frozenset(
    lemma
    for group in (
        "begin start continue keep stop end finish lead follow try attempt proceed",
        "go get do make take use have move movement perform demonstrate",
        "see show appear seem capture shot clip video scene footage view",
        "thing stuff object item kind type sort way part piece bit lot group couple bunch",
        "other one several various different more many same few next first last time",
        "area front side middle background",
    )
    for lemma in group.split()
)


class Claim(NamedTuple):
    lemma: str
    kind: Kind

    @property
    def is_light(self) -> bool:
        return self.lemma in _LIGHT_WORDS

    @property
    def weight(self) -> float:
        """From 0 to 1: rare words claim more than common ones."""
        return information(self.lemma) * (_LIGHT_WEIGHT if self.is_light else 1)


@lru_cache(1)
def claims_by_text(texts: frozenset[str]) -> Mapping[str, Sequence[Claim]]:
    """The last answer is kept, since each metric and each system asks about the same references."""
    ordered, shared = sorted(texts), cache(Claim)
    return {
        text: tuple(dict.fromkeys(shared(word.lemma, word.kind) for word in words))
        for text, words in zip(ordered, content_words_of(ordered), strict=True)
    }


def support(
    claims: Sequence[Claim], evidence: Sequence[Claim], vectors: Mapping[str, Vectors]
) -> dict[Claim, float]:
    """How far the best piece of evidence bears out each claim, from 0 to 1."""
    if not evidence:
        return dict.fromkeys(claims, 0.0)
    meanings = [meaning(*known) for known in evidence]
    matrix = np.array([vectors[known.lemma] for known in evidence])

    def best(claim: Claim) -> float:
        cosines = (matrix @ vectors[claim.lemma]).tolist()
        return max(map(partial(_support, meaning(*claim)), meanings, cosines))

    return {claim: best(claim) for claim in claims}


def _support(said: Meaning, known: Meaning, cosine: float) -> float:
    """Vectors alone put "cat" nearer to "dog" than "guy" to "man", so WordNet speaks first."""
    if cosine >= _SYNONYMOUS or known.implies(said) or (cosine >= _NEAR and said.narrows(known)):
        return 1.0
    if cosine <= _UNRELATED or said.rivals(known):
        return 0.0
    return (cosine - _UNRELATED) / (_SYNONYMOUS - _UNRELATED)
