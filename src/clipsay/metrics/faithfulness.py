"""Faithfulness and coverage, the repair of COAHA that docs/hallucination.md defines."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from statistics import fmean

import numpy as np

from clipsay.arrays import unit
from clipsay.text import tagging, thesaurus, vectors
from clipsay.text.claims import Claim, claims_by_text, support
from clipsay.text.tagging import content_words, sentences
from clipsay.text.vectors import Vectors, embed, word_vectors

# Shares of faithfulness, rounded from a regression on people's scores (benchmarks/judgements.py).
_WORDS, _WEAKEST_WORDS, _SIMILARITY = 35, 25, 40
_PARAPHRASE = 0.9  # Sentences with this cosine say the same.
_NEAREST_REFERENCES = 2  # Embedding all forty of a clip's references would take ten times as long.
_UNSUPPORTED_BELOW = 0.6  # A word with less support is named.


@dataclass(frozen=True)
class Faithfulness:
    faithfulness: float  # How much of the caption the references support, from 0 to 100.
    coverage: float  # How much of what the references agree on it says, from 0 to 100.
    unsupported: tuple[str, ...]  # The caption's words that the references do not support.
    missing: tuple[str, ...]  # Lemmas that most references have and the caption lacks.


@dataclass(frozen=True)
class _Clip:
    caption: str
    sentences: list[dict[Claim, str]]  # Those of the caption's that claim something.
    said: dict[Claim, str]  # With its spelling. Saying it twice earns nothing.
    references: dict[str, Sequence[Claim]]
    votes: Counter[Claim]  # How many references make each claim.
    voters: int


@dataclass(frozen=True)
class _WordScores:
    supported: float
    weakest: float
    covered: float
    unsupported: tuple[str, ...]
    missing: tuple[str, ...]
    nearest: list[str]  # The references most like the caption.


def faithfulness(
    predictions: Sequence[str], references: Sequence[Sequence[str]]
) -> list[Faithfulness]:
    """Each clip's scores, which depend on no other clip."""
    claims = claims_by_text(frozenset(chain(*references)))
    clips = [_read(*clip, claims) for clip in zip(predictions, references, strict=True)]
    table = word_vectors(claim.lemma for clip in clips for claim in (*clip.said, *clip.votes))
    scores = [_score_words(clip, table) for clip in clips]
    similarities = _similarities(predictions, [words.nearest for words in scores])
    return [
        Faithfulness(
            faithfulness=_WORDS * words.supported
            + _WEAKEST_WORDS * words.weakest
            + _SIMILARITY * similarity,
            coverage=100 * words.covered,
            unsupported=words.unsupported,
            missing=words.missing,
        )
        for words, similarity in zip(scores, similarities, strict=True)
    ]


def signature() -> str:
    return f"{tagging.signature()}|{vectors.signature()}|{thesaurus.signature()}"


def _claims(text: str) -> dict[Claim, str]:
    return {Claim(word.lemma, word.kind): word.text for word in content_words(text)}


def _distinct_sentences(text: str) -> list[str]:
    return list(dict.fromkeys(sentences(text)))


def _read(caption: str, references: Sequence[str], claims: Mapping[str, Sequence[Claim]]) -> _Clip:
    votes = Counter(claim for text in sorted(references) for claim in claims[text])
    with_claims = {text: claims[text] for text in sorted(references) if claims[text]}
    voters = sum(text in with_claims for text in references)
    parts = [made for made in map(_claims, _distinct_sentences(caption)) if made]
    said = {claim: spelling for made in parts for claim, spelling in made.items()}
    return _Clip(caption, parts, said, with_claims, votes, voters)


def _score_words(clip: _Clip, table: Mapping[str, Vectors]) -> _WordScores:
    said, known = list(clip.said), list(clip.votes)
    supported, covered = support(said, known, table), support(known, said, table)
    # Squaring the votes lets what most references say outweigh many one-off remarks.
    agreement = {claim: claim.weight * votes**2 for claim, votes in clip.votes.items()}
    agreed = [claim for claim, votes in clip.votes.most_common() if 2 * votes > clip.voters]
    return _WordScores(
        supported=_weighted_mean(supported, {claim: claim.weight for claim in said}),
        weakest=_weakest_words(clip, supported),
        covered=_weighted_mean(covered, agreement),
        unsupported=tuple(clip.said[claim] for claim in said if _is_unsupported(claim, supported)),
        missing=tuple(claim.lemma for claim in agreed if _is_unsupported(claim, covered)),
        nearest=_nearest_references(clip, covered) if said else [],
    )


def _weighted_mean(scores: Mapping[Claim, float], weights: Mapping[Claim, float]) -> float:
    total = sum(weights.values())
    return (
        sum(scores[claim] * weight for claim, weight in weights.items()) / total if total else 0.0
    )


def _weakest_words(clip: _Clip, supported: Mapping[Claim, float]) -> float:
    """Scores each sentence by its worst error, which no number of true words dilutes."""
    errors = [
        max(claim.weight * (1 - supported[claim]) for claim in made) for made in clip.sentences
    ]
    return 1 - fmean(errors) if errors else 0.0


def _is_unsupported(claim: Claim, scores: Mapping[Claim, float]) -> bool:
    return scores[claim] < _UNSUPPORTED_BELOW and not claim.is_light


def _nearest_references(clip: _Clip, covered: Mapping[Claim, float]) -> list[str]:
    weights = {claim: claim.weight for claim in covered}
    said = sum(claim.weight for claim in clip.said)

    def overlap(text: str) -> tuple[bool, float]:
        """The caption's own text comes first, and the rest by Dice's overlap of their claims."""
        claims = clip.references[text]
        shared = sum(weights[claim] * covered[claim] for claim in claims)
        return text == clip.caption, shared / (said + sum(weights[claim] for claim in claims))

    return sorted(clip.references, key=overlap, reverse=True)[:_NEAREST_REFERENCES]


def _similarities(captions: Sequence[str], references: Sequence[Sequence[str]]) -> list[float]:
    split = {text: _distinct_sentences(text) for text in chain(captions, *references)}
    whole = {text: ". ".join(split[text]) for text in chain(*references)}
    texts = sorted({*whole.values(), *chain(*split.values())})
    table = dict(zip(texts, embed(texts), strict=True))

    def rows(texts: Iterable[str]) -> Vectors:
        return np.array([table[text] for text in texts])

    def similarity(caption: str, nearest: Sequence[str]) -> float:
        """Each sentence must fit what the references are about, or restate one of their own."""
        said = rows(split[caption])
        fits = said @ unit(rows(whole[text] for text in nearest).mean(axis=0))
        restates = (said @ rows(part for text in nearest for part in split[text]).T).max(axis=1)
        # The cube discounts a slight similarity, which some sentence of a long text always has.
        best = np.maximum(fits / _PARAPHRASE, (restates / _PARAPHRASE) ** 3)
        return float(best.clip(0, 1).mean())

    return [
        similarity(caption, nearest) if nearest else 0.0
        for caption, nearest in zip(captions, references, strict=True)
    ]
