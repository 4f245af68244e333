"""Each system's scores against references, on the clips that every system has described."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from clipsay.checking.places import Place
from clipsay.errors import DatasetError
from clipsay.metrics.results import Evaluation
from clipsay.metrics.suite import LABELS
from clipsay.report.captions import Row, SystemCaption
from clipsay.text.claims import Claim, support
from clipsay.text.tagging import ContentWord, content_words
from clipsay.text.vectors import word_vectors

Evaluate = Callable[..., Evaluation]  # `evaluate`, with the user's options.

_FOR_EACH_CLIP = ("cider", "coaha", "faithfulness")


@dataclass(frozen=True)
class ClipScores:
    scores: Mapping[str, float]  # By label.
    hallucinated: Sequence[Place] | None  # None if no metric looked at the words.


@dataclass(frozen=True)
class Scoring:
    evaluations: Sequence[Evaluation] = ()  # For each system.
    per_caption: Mapping[SystemCaption, ClipScores] = field(default_factory=dict)


def score_by_overlap(files: Sequence[Path], evaluate: Evaluate) -> Scoring:
    """Each system comes first in turn, since only the first gets intervals."""
    return Scoring(
        [evaluate(own, against=[other for other in files if other != own]) for own in files]
    )


def score_by_clip(rows: Sequence[Row], systems: int, evaluate: Evaluate) -> Scoring:
    described: dict[str, list[SystemCaption]] = {}
    truth = {}
    for row in rows:
        for said in row.said:
            if said.reference and said.reference.captions and said.caption is not None:
                described.setdefault(said.reference.id, []).append(said)
                truth[said.reference.id] = said.reference.captions
    shared = {
        name: sorted(each, key=lambda said: said.system)
        for name, each in described.items()
        if sorted(said.system for said in each) == list(range(systems))
    }
    if not shared:
        raise DatasetError(
            "--references: no clip has references of its own and exactly one caption in each file"
        )

    references = [truth[name] for name in shared]
    evaluations = []
    per_caption: dict[SystemCaption, ClipScores] = {}
    for system in zip(*shared.values(), strict=True):
        captions = [said.caption for said in system]
        found = evaluate(captions, references)
        evaluations.append(found)
        scores = map(_of_clip, found.per_clip, captions, references)
        per_caption.update(zip(system, scores, strict=True))
    return Scoring(evaluations, per_caption)


def _of_clip(record: Mapping[str, Any], caption: str, references: Sequence[str]) -> ClipScores:
    scores = {LABELS[key]: record[key] for key in _FOR_EACH_CLIP if record.get(key) is not None}
    if not record.keys() & {"unsupported", "hallucinated_objects"}:
        return ClipScores(scores, None)
    words = content_words(caption)
    # COAHA also names synonyms of the references' words, so faithfulness's list comes first.
    if "unsupported" in record:
        flagged = _unsupported(words, record["unsupported"], references)
    else:
        named = {"object": record["hallucinated_objects"], "action": record["hallucinated_actions"]}
        flagged = {_claim(word) for word in words if word.text in named.get(word.kind, ())}
    return ClipScores(scores, [(word.start, word.end) for word in words if _claim(word) in flagged])


def _unsupported(
    words: Sequence[ContentWord], spellings: Sequence[str], references: Sequence[str]
) -> set[Claim]:
    """Faithfulness gives only spellings, and "orange" may be both a colour and a fruit."""
    flagged = set()
    for spelling, count in Counter(spellings).items():
        claims = sorted({_claim(word) for word in words if word.text == spelling})
        if len(claims) > count:
            known = [_claim(word) for text in references for word in content_words(text)]
            vectors = word_vectors(claim.lemma for claim in [*claims, *known])
            claims.sort(key=support(claims, known, vectors).__getitem__)
        flagged.update(claims[:count])
    return flagged


def _claim(word: ContentWord) -> Claim:
    return Claim(word.lemma, word.kind)
