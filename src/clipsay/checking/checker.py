"""Evidence to support: the probability that a video shows each of a caption's words."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from clipsay.captioning.results import Word
from clipsay.checking.claims import Claim
from clipsay.checking.evidence import Evidence, EvidenceExtractor
from clipsay.checking.measured import MEASURED, measured
from clipsay.checking.phrases import SOMETHING, Phrase, phrases_of
from clipsay.features.pictures import Scene
from clipsay.graphs import Array, Floats
from clipsay.models.vlm.reading import Reading

# The weights of three logistic regressions, which tools/calibrate.py fits.
CALIBRATION = Path(__file__).with_name("calibration.json")
WEIGHTS: dict[str, list[float]] = json.loads(CALIBRATION.read_bytes())

_SURE = 4.0  # Log-odds.
_MOST_PHRASES = 5  # Or a long enough sentence would excuse any word.
_TRUE_OF_BLANKS = {
    "black": "black dark blank empty plain",
    "blank": "blank empty plain solid color colour",
    "noise": "noise noisy static random grain",
}
_FRAMING = "screen show video picture image frame background"


@dataclass(frozen=True)
class Verdict:
    """How far each of a claim's words is shown, before any denial is taken into account."""

    phrases: Sequence[Phrase]
    shown: Floats  # Log-odds.
    times: Floats  # Of each one's best frame.

    @property
    def odds(self) -> Floats:
        """That each word is true."""
        return np.where([phrase.is_denied for phrase in self.phrases], -self.shown, self.shown)

    @classmethod
    def joined(cls, sentences: Sequence["Verdict"]) -> "Verdict":
        phrases = [phrase for each in sentences for phrase in each.phrases]
        return cls(phrases, *np.hstack([(each.shown, each.times) for each in sentences]))

    def or_better(self, other: "Verdict") -> "Verdict":
        """With each word that it does not find taken from `other`, if that finds it more."""
        theirs = (self.shown < 0) & (other.shown > self.shown)
        found = np.where(theirs, (other.shown, other.times), (self.shown, self.times))
        return Verdict(self.phrases, *found)

    def supports(self) -> tuple[float | None, tuple[Word, ...]]:
        """The caption's support, which is near its weakest word's, and its words."""
        if not self.phrases:
            return None, ()
        found = zip(self.phrases, probability(self.odds).tolist(), self.times.tolist(), strict=True)
        words = tuple(Word(p.word.text, round(odds, 4), round(time, 3)) for p, odds, time in found)
        # The others break ties between captions with one weakest word, and never cross 0.5.
        least = self.odds.min()
        odds = least + 0.05 * abs(least) * np.tanh((self.odds.mean() - least) / 4)
        return round(float(probability(odds)), 4), words


class Checker:
    def __init__(self, evidence: EvidenceExtractor) -> None:
        self._evidence = evidence

    def __call__(self, seen: Reading | Scene, claim: Claim) -> Verdict:
        """A blank scene has no pictures to read."""
        phrases = phrases_of(*claim)
        if isinstance(seen, Scene):
            true = f"{_FRAMING} {_TRUE_OF_BLANKS[seen.blank or 'blank']}".split()
            sure = [_SURE if phrase.word.lemma in true else -_SURE for phrase in phrases]
            return Verdict(phrases, np.array(sure), np.full(len(phrases), seen.times[0]))
        if not phrases:
            return Verdict(phrases, np.zeros(0, np.float32), np.zeros(0, np.float32))
        prior = _prior(phrases)
        shown, times = self._weigh(seen, phrases)
        shown += prior
        # Of a white dog, only "horse" is wrong in "a white horse is lying".
        found = zip(phrases, shown, strict=True)
        wrong = {p.noun for p, odds in found if p.kind == "object" and odds < 0 and not p.is_denied}
        if freed := {n: q for n, p in enumerate(phrases) if (q := _without(p, wrong)) != p}:
            places, (again, _) = [*freed], self._weigh(seen, [*freed.values()])
            shown[places] = np.maximum(shown[places], again + prior[places])
        for sentence in MEASURED.finditer(claim.text):
            within = [sentence.start() <= phrase.word.start < sentence.end() for phrase in phrases]
            if seen.scene.camera or "camera" not in sentence[0]:
                shown[within] = _SURE if sentence[0] in measured(seen.scene) else -_SURE
        return Verdict(phrases, shown, times)

    def _weigh(self, reading: Reading, phrases: Sequence[Phrase]) -> tuple[Floats, Floats]:
        """Each phrase's log-odds from an even prior, and the time of its best frame."""
        evidence = self._evidence(reading, phrases)
        weights = [WEIGHTS["thing" if phrase.kind == "object" else "trait"] for phrase in phrases]
        times = reading.scene.times[evidence.matched.argmax(1)]
        return (predictors(evidence) * weights).sum(1), times


def _without(phrase: Phrase, nouns: Collection[str]) -> Phrase:
    if phrase.kind == "object":
        return phrase
    if any(phrase.complement.endswith(noun) for noun in nouns):
        phrase = replace(phrase, complement="")
    return replace(phrase, noun=SOMETHING) if phrase.noun in nouns else phrase


def predictors(evidence: Evidence) -> Floats:
    return np.stack([evidence.asked, evidence.matched.max(1), np.ones_like(evidence.asked)], 1)


def _prior(phrases: Sequence[Phrase]) -> Floats:
    """Log-odds. A wrong sentence mostly has one wrong phrase, so each of many is likelier true."""
    sizes = Counter(sentence for sentence, _ in {(p.sentence, p.text) for p in phrases})
    signs = np.array([-1 if phrase.is_denied else 1 for phrase in phrases])
    odds: Floats = signs * np.log([min(sizes[p.sentence], _MOST_PHRASES) for p in phrases])
    return odds


def anywhere(verdicts: Sequence[Verdict]) -> Verdict:
    """A word need only be shown in one part, but each more part is one more chance of a fluke."""
    shown, times = np.array([(each.shown, each.times) for each in verdicts]).swapaxes(0, 1)
    best = times[shown.argmax(0), np.arange(shown.shape[1])]
    return Verdict(verdicts[0].phrases, shown.max(0) - 0.5 * np.log(len(verdicts)), best)


def probability(odds: Array) -> Floats:
    chances: Floats = 1 / (1 + np.exp(-odds))
    return chances
