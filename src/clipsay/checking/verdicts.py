"""What a checker makes of a caption: the odds that a span of video shows each of its words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from clipsay.arrays import Floats, sigmoid
from clipsay.backbones.recipe import Recipe
from clipsay.checking.claims import Claim
from clipsay.checking.phrases import Phrase
from clipsay.features.extractor import Features
from clipsay.results import Word


@dataclass(frozen=True)
class Verdict:
    """How far each of a claim's words is shown, before any denial is taken into account."""

    phrases: Sequence[Phrase]
    shown: Floats  # Log-odds. They are infinite for a word that was not judged.
    times: Floats  # Of each one's best frame.

    @property
    def odds(self) -> Floats:
        """That each word is true."""
        is_denied = np.array([phrase.is_denied for phrase in self.phrases], bool)
        return np.where(is_denied & np.isfinite(self.shown), -self.shown, self.shown)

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
        if not (judged := np.flatnonzero(np.isfinite(self.shown)).tolist()):
            return None, ()
        odds = self.odds[judged]
        found = zip(judged, sigmoid(odds).tolist(), self.times[judged].tolist(), strict=True)
        words = (Word(self.phrases[n].word.text, round(p, 4), round(at, 3)) for n, p, at in found)
        # The others break ties between captions with one weakest word, and never cross 0.5.
        least = odds.min()
        whole = least + 0.05 * abs(least) * np.tanh((odds.mean() - least) / 4)
        return round(float(sigmoid(whole)), 4), tuple(words)


class Checker(Protocol):
    recipe: Recipe  # Of the features that it reads.

    def claim(self, text: str) -> Claim:
        """Refuses a caption that cannot be checked, before any video is read."""

    def check(self, features: Features, claims: Sequence[Claim]) -> list[Verdict]:
        """One for each claim, which does not depend on the other claims."""


def pool_verdicts(verdicts: Sequence[Verdict]) -> Verdict:
    """A word need only be shown in one part, but each more part is one more chance of a fluke."""
    shown, times = np.array([(each.shown, each.times) for each in verdicts]).swapaxes(0, 1)
    best = times[shown.argmax(0), np.arange(shown.shape[1])]
    return Verdict(verdicts[0].phrases, shown.max(0) - 0.5 * np.log(len(verdicts)), best)
