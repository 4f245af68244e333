"""From a clip's streams to how likely each concept is to be mentioned, and to be true."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from clipsay.graphs import Array, Floats
from clipsay.grounding.blanks import NONE, Blanks, odds_on_blank
from clipsay.grounding.concepts import KINDS
from clipsay.grounding.perceptron import Perceptron, sigmoid
from clipsay.grounding.phrases import Phrases
from clipsay.grounding.senses import Senses
from clipsay.text.tagging import ContentWord


@dataclass(frozen=True)
class Sight:
    """What a grounder made of one clip."""

    frames: Floats  # (frames, width), without the blank ones.
    moments: Array  # Which of the clip's frames those are.
    blank: int  # The kind of a clip that is blank throughout, or NONE.
    evidence: Floats  # (concepts, inputs)
    shares: Floats  # (concepts,): the share of people who would mention each.


@dataclass(frozen=True)
class Meanings:
    """A caption's content words, apart from any clip."""

    lemmas: Sequence[str]
    numbers: Array  # Their concepts, or -1 for a word that training never met.
    vectors: Floats
    kinds: Array
    rivals: Array


@dataclass(frozen=True)
class Grounder:
    streams: tuple[str, ...]
    senses: Senses
    blanks: Blanks
    phrases: Phrases
    mention: Perceptron  # From evidence to a correction of the prior.
    support: Perceptron  # From `contrast` to the odds that a word is true, not a plausible error.
    verdict: Floats  # From `summary` to the odds that all the words of a caption are.
    bridge: Floats  # From the last backbone's vector of a word, and a one, to a concept's vector.

    def place(self, streams: dict[str, Floats]) -> Floats:
        return self.senses.space.place([streams[name] for name in self.streams])

    def look(self, streams: dict[str, Floats], hidden: Array | None = None) -> Sight:
        """`hidden` is for training, as in `Senses.evidence`."""
        frames = self.place(streams)
        blanks = self.blanks.kind(frames)
        [moments] = np.nonzero((blanks == NONE) | (blanks != NONE).all())
        frames = frames[moments]
        evidence = self.senses.evidence(frames[None], hidden)[0]
        shares = self.shares(evidence)
        if hidden is None:
            shares = self.senses.recognised(frames, shares)
        return Sight(frames, moments, int(blanks[moments[0]]), evidence, shares)

    def shares(self, evidence: Floats) -> Floats:
        return sigmoid(self.mention(evidence) + np.log(self.senses.concepts.prior))

    def contrast(self, sight: Sight, evidence: Floats, rivals: Array) -> Floats:
        """Some words' evidence, beside that of the rival which the clip favours most."""
        lifts = self.mention(sight.evidence[rivals])
        rival = rivals[np.arange(len(rivals)), lifts.argmax(1)]
        odds = [self.mention(evidence), lifts.max(1), lifts.mean(1)]
        return np.column_stack([evidence, sight.evidence[rival], *odds])

    def meanings(
        self, words: Sequence[ContentWord], read: Callable[[list[str]], Floats]
    ) -> Meanings:
        """`read` is the last backbone's text side, called only for words that are new."""
        concepts, known = self.senses.concepts, self.senses.concepts.numbers
        numbers = np.array([known.get(w.lemma, known.get(w.text.lower(), -1)) for w in words])
        vectors, kinds, rivals = (
            table[numbers] for table in (concepts.vectors, concepts.kinds, concepts.rivals)
        )
        if unmet := [word for word, number in zip(words, numbers, strict=True) if number < 0]:
            new = numbers < 0
            vectors[new] = self.vectors_of_new(read([word.text.lower() for word in unmet]))
            kinds[new] = [KINDS.index(word.kind) for word in unmet]
            rivals[new] = concepts.rivals_of_new(vectors[new])
        return Meanings([word.lemma for word in words], numbers, vectors, kinds, rivals)

    def vectors_of_new(self, text_vectors: Floats) -> Floats:
        return self.senses.space.unit(text_vectors @ self.bridge[:-1] + self.bridge[-1])

    def judge(self, sight: Sight, words: Meanings) -> tuple[Floats, Array]:
        """Each word's log-odds of being shown, and the frame that shows it best."""
        frames = sight.moments[self.senses.likeness(sight.frames, words.vectors).argmax(0)]
        if sight.blank != NONE:
            return odds_on_blank(sight.blank, words.lemmas), frames
        evidence, new = sight.evidence[words.numbers], words.numbers < 0
        evidence[new] = self.senses.evidence_of_new(
            sight.frames, words.vectors[new], words.kinds[new]
        )
        return self.support(self.contrast(sight, evidence, words.rivals)), frames

    def caption_support(self, odds: Floats) -> float:
        return float(sigmoid(summary(odds) @ self.verdict))


def summary(odds: Floats) -> Floats:
    """A caption is as doubtful as its weakest words, and as likely as its words on the whole."""
    return np.array([-np.logaddexp.reduce(-odds), odds.mean(), 1], np.float32)
