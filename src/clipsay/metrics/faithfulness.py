"""Faithfulness and coverage, the repair of COAHA that docs/hallucination.md defines."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from clipsay.text import tagging, thesaurus, vectors
from clipsay.text.claims import Claim, support
from clipsay.text.tagging import content_words, sentences
from clipsay.text.vectors import Vectors, embed, unit, word_vectors

# Shares of faithfulness, rounded from a regression on people's scores (benchmarks/judgements.py).
_WORDS, _WEAKEST_WORDS, _GIST = 40, 25, 35
_PARAPHRASE = 0.9  # Sentences with this cosine say the same.
_GIST_REFERENCES = 2  # Embedding all forty of a clip's references would take ten times as long.
_OFFENDING = 0.6  # A word with less support is named.


@dataclass(frozen=True)
class Faithfulness:
    faithfulness: float  # How much of the caption the references support, from 0 to 100.
    coverage: float  # How much of what the references agree on it says, from 0 to 100.
    unsupported: tuple[str, ...]  # The caption's words that the references do not support.
    missing: tuple[str, ...]  # Lemmas that most references have and the caption lacks.


@dataclass(frozen=True)
class _Clip:
    caption: str
    said: dict[Claim, str]  # With its spelling. Saying it twice earns nothing.
    references: dict[str, list[Claim]]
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
    clips = [_read(*clip) for clip in zip(predictions, references, strict=True)]
    table = word_vectors(claim.lemma for clip in clips for claim in (*clip.said, *clip.votes))
    scores = [_score_words(clip, table) for clip in clips]
    gists = _gists(predictions, [words.nearest for words in scores])
    return [
        Faithfulness(
            faithfulness=_WORDS * words.supported + _WEAKEST_WORDS * words.weakest + _GIST * gist,
            coverage=100 * words.covered,
            unsupported=words.unsupported,
            missing=words.missing,
        )
        for words, gist in zip(scores, gists, strict=True)
    ]


def signature() -> str:
    return f"{tagging.signature()}|{vectors.signature()}|{thesaurus.signature()}"


def _claims(text: str) -> dict[Claim, str]:
    return {Claim(word.lemma, word.kind): word.text for word in content_words(text)}


def _distinct_sentences(text: str) -> list[str]:
    return list(dict.fromkeys(sentences(text)))


def _read(caption: str, references: Sequence[str]) -> _Clip:
    claims = {text: list(_claims(text)) for text in sorted(set(references))}
    votes = Counter(claim for text in sorted(references) for claim in claims[text])
    telling = {text: made for text, made in claims.items() if made}
    return _Clip(
        caption, _claims(caption), telling, votes, sum(text in telling for text in references)
    )


def _score_words(clip: _Clip, table: Mapping[str, Vectors]) -> _WordScores:
    said, known = list(clip.said), list(clip.votes)
    supported, covered = support(said, known, table), support(known, said, table)
    # Squaring the votes lets what most references say outweigh many one-off remarks.
    agreement = {claim: claim.weight * votes**2 for claim, votes in clip.votes.items()}
    agreed = [claim for claim, votes in clip.votes.most_common() if 2 * votes > clip.voters]
    return _WordScores(
        supported=_weighted_mean(supported, {claim: claim.weight for claim in said}),
        weakest=_weakest_words(clip.caption, supported),
        covered=_weighted_mean(covered, agreement),
        unsupported=tuple(clip.said[claim] for claim in said if _offends(claim, supported)),
        missing=tuple(claim.lemma for claim in agreed if _offends(claim, covered)),
        nearest=_nearest_references(clip, covered) if said else [],
    )


def _weighted_mean(scores: Mapping[Claim, float], weights: Mapping[Claim, float]) -> float:
    total = sum(weights.values())
    return (
        sum(scores[claim] * weight for claim, weight in weights.items()) / total if total else 0.0
    )


def _weakest_words(caption: str, supported: Mapping[Claim, float]) -> float:
    """Scores each sentence by its worst error, which no number of true words dilutes."""
    made = filter(None, map(_claims, _distinct_sentences(caption)))
    errors = [max(claim.weight * (1 - supported[claim]) for claim in claims) for claims in made]
    return 1 - fmean(errors) if errors else 0.0


def _offends(claim: Claim, scores: Mapping[Claim, float]) -> bool:
    return scores[claim] < _OFFENDING and not claim.is_light


def _nearest_references(clip: _Clip, covered: Mapping[Claim, float]) -> list[str]:
    weights = {claim: claim.weight for claim in covered}
    said = sum(claim.weight for claim in clip.said)

    def likeness(text: str) -> tuple[bool, float]:
        """The caption's own text comes first, and the rest by Dice's overlap of their claims."""
        claims = clip.references[text]
        shared = sum(weights[claim] * covered[claim] for claim in claims)
        return text == clip.caption, shared / (said + sum(weights[claim] for claim in claims))

    return sorted(clip.references, key=likeness, reverse=True)[:_GIST_REFERENCES]


def _gists(captions: Sequence[str], references: Sequence[Sequence[str]]) -> list[float]:
    texts = {*captions, *(text for nearest in references for text in nearest)}
    split = {text: _distinct_sentences(text) for text in texts}
    distinct = sorted({sentence for parts in split.values() for sentence in parts})
    table = dict(zip(distinct, embed(distinct), strict=True))

    def stacked(text: str) -> Vectors:
        return np.array([table[sentence] for sentence in split[text]])

    return [
        _gist(stacked(caption), [stacked(text) for text in nearest]) if nearest else 0.0
        for caption, nearest in zip(captions, references, strict=True)
    ]


def _gist(caption: Vectors, references: Sequence[Vectors]) -> float:
    """How near the caption lies to a reference, as a whole and by sentence (one row each)."""
    whole = max(unit(caption.mean(axis=0)) @ unit(rows.mean(axis=0)) for rows in references)
    by_sentence = (caption @ np.concatenate(references).T).max(axis=1).mean()
    return float(np.clip((whole + by_sentence) / 2 / _PARAPHRASE, 0, 1))
