"""A draft, checked, and without what the video does not support."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from clipsay.arrays import Floats, sigmoid
from clipsay.checking.checker import VlmChecker
from clipsay.checking.claims import Claim
from clipsay.checking.phrases import Phrase
from clipsay.checking.verdicts import Verdict
from clipsay.features.prefill import Prefill
from clipsay.models.vlm.drafting import Draft
from clipsay.models.vlm.shortening import (
    Span,
    finished,
    is_whole,
    plainer,
    removable,
    tidied,
    ungendered,
    without,
)
from clipsay.text.people import without_judgements

UNCLEAR = "The picture is too unclear to describe."

_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s|$)|$)", re.DOTALL)
# A drafted word that is less likely than this to be true goes, if the sentence can spare it.
_LIKELY = 0.86
_UNLIKELY = 0.72  # Only such a word may leave a caption, or a further sentence, shorter than:
_FEWEST_WORDS, _FEWEST_FURTHER = 10, 4
_UNSURE = {"attribute": 0.72, "object": 0.8, "action": 0.72}  # Of what cannot go: draft again.
_BETTER = 0.03  # By which a later draft's least likely word must beat the first's.


@dataclass(frozen=True)
class Checked:
    text: str
    verdict: Verdict
    marked: tuple[str, ...] = ()  # The words left in it that the checker does not pass.
    unsure: tuple[str, ...] = ()  # Those of its main clause that are worth another draft.
    least: float = 1  # The chance that its least likely word is true.

    def then(self, others: Sequence["Checked"]) -> "Checked":
        """With those further sentences that are sound and new."""
        sound = (
            each
            for each in others
            if not each.marked and each.least > _UNLIKELY and len(each.text.split()) > 2
        )
        verdicts = {each.text: each.verdict for each in [self, *sound]}
        return replace(self, text=" ".join(verdicts), verdict=Verdict.joined([*verdicts.values()]))


@dataclass(frozen=True)
class Repairer:
    """For one clip."""

    checker: VlmChecker
    prefill: Prefill

    def checked(self, text: str) -> Checked:
        return Checked(text, self.checker.judge(self.prefill, Claim.of(text)))

    def sentences(self, draft: Draft, strict: bool, further: bool = False) -> Iterator[Checked]:
        """Each one, repaired. If `strict`, what the model wrote unsurely goes too."""
        text = finished(draft.text) if draft.is_cut_off else draft.text
        if draft.taught and not draft.taught.is_english:
            yield replace(self.checked(""), text=text)
            return
        if not re.search(r"\w", text):
            yield replace(self.checked(""), marked=(".",))
        for found in _SENTENCE.finditer(text):
            own = replace(draft, text=found[0], entropies=draft.entropies[found.start() :])
            yield self._repaired(own, strict, _FEWEST_FURTHER if further else _FEWEST_WORDS)

    def best(self, attempts: Sequence[Checked]) -> Checked:
        if passed := [each for each in attempts if not each.marked]:
            return max(passed, key=lambda each: each.least + _BETTER * (each is attempts[0]))
        for attempt in attempts:
            for plain in map(self.checked, plainer(attempt.text, attempt.verdict)):
                if is_whole(plain.text) and plain.verdict.phrases and plain.verdict.odds.min() >= 0:
                    return plain
        return replace(self.checked(""), text=UNCLEAR)

    def _repaired(self, draft: Draft, strict: bool, fewest: int) -> Checked:
        """Drops what it can of the doubtful words, and checks what is left."""
        text, verdict = draft.text, self.checked(draft.text).verdict
        trusted = draft.taught.trusted if draft.taught else frozenset()
        drafted = zip(verdict.phrases, self._chances(verdict, draft), strict=True)
        chance_of = {phrase.word.text.lower(): chance for phrase, chance in drafted if strict}
        while True:
            words = [phrase.word for phrase in verdict.phrases]
            marked = (verdict.odds < 0) & np.array([w.lemma not in trusted for w in words], bool)
            chances = np.array([chance_of.get(word.text.lower(), 1) for word in words])
            shorter = without(text, _doubtful(text, verdict, marked.tolist(), chances, fewest))
            if shorter == text:  # The model is unsure which person it is, more than that it is one.
                unsure_words = (words[n] for n in np.flatnonzero(chances < _LIKELY))
                shorter = next(
                    (t for w in unsure_words if (t := ungendered(text, w)) != text), text
                )
            if (shorter := shorter if draft.taught else _unjudged(shorter)) == text:
                break
            text, verdict = shorter, self.checked(shorter).verdict
        least, unsure = float(chances.min(initial=1)), tuple(_unsure(verdict.phrases, chances))
        wrong = tuple(words[n].text for n in np.flatnonzero(marked))
        return Checked(text, verdict, wrong, unsure, least)

    def _chances(self, verdict: Verdict, draft: Draft) -> Floats:
        """That each word is true. The model's inventions fool its answers, but it was less sure."""
        entropies = draft.entropies[[phrase.word.start for phrase in verdict.phrases]]
        by_odds, by_entropy, bias = self.checker.weights["draft"]
        return sigmoid(by_odds * verdict.odds + by_entropy * entropies + bias)


def _unjudged(text: str) -> str:
    return text if (left := without_judgements(text)) == text else tidied(left, like=text)


def _unsure(phrases: Sequence[Phrase], chances: Floats) -> Iterator[str]:
    """A verb goes with its object, or "playing a drum" would only become "playing a piano"."""
    for phrase, chance in zip(phrases, chances, strict=True):
        if chance < _UNSURE[phrase.kind]:
            yield phrase.word.text
            if phrase.kind == "object":
                yield from (p.word.text for p in phrases if p.complement.endswith(phrase.noun))


def _doubtful(
    text: str, verdict: Verdict, marked: Sequence[bool], chances: Floats, fewest: int
) -> list[Span]:
    """What to cut, the least likely first, for as long as a whole sentence is left."""
    spans: list[Span] = []
    for number in np.lexsort([chances, np.logical_not(marked)]):
        if not marked[number] and chances[number] >= _LIKELY:
            break
        if span := removable(text, verdict.phrases, number):
            left = without(text, [*spans, span])
            must_go = marked[number] or chances[number] < _UNLIKELY
            if is_whole(left) and (must_go or len(left.split()) >= fewest):
                spans.append(span)
    return spans
