"""From a clip's streams to how likely each concept is to be mentioned, and to be true."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from clipsay.arrays import Array, Floats, sigmoid
from clipsay.models.grounded.blanks import NONE, Blanks, odds_on_blank
from clipsay.models.grounded.concepts import KINDS, Meanings
from clipsay.models.grounded.gist import Gist
from clipsay.models.grounded.kinship import implying, pooled
from clipsay.models.grounded.perceptron import Perceptron
from clipsay.models.grounded.senses import LOOK, TOPIC, Impression, Senses
from clipsay.models.grounded.usage import Usage
from clipsay.text.tagging import ContentWord


@dataclass(frozen=True)
class Sight:
    """What a grounder made of one clip."""

    impression: Impression  # Of the frames that are not blank.
    moments: Array  # Which of the clip's frames those are.
    blank: int  # The kind of a clip that is blank throughout, or NONE.
    evidence: Floats  # (concepts, inputs)
    shares: Floats  # (concepts,): the share of people who would mention each.
    pulls: Floats  # (concepts,): as in `Gist`.


@dataclass(frozen=True)
class Grounder:
    streams: tuple[str, ...]
    senses: Senses
    gist: Gist
    blanks: Blanks
    usage: Usage
    mention: Perceptron  # From evidence to a correction of the prior.
    support: Perceptron  # From `contrast` to the odds that a word is true, not a plausible error.
    bridge: Floats  # From the last backbone's vector of a word, and a one, to a concept's vector.

    def place(self, streams: dict[str, Floats]) -> Floats:
        return self.senses.space.place([streams[name] for name in self.streams])

    def look(self, streams: dict[str, Floats], hidden: Sequence[int] = ()) -> Sight:
        """`hidden` is for training, as in `Memory`."""
        frames = self.place(streams)
        blanks = self.blanks.kind(frames)
        [moments] = np.nonzero((blanks == NONE) | (blanks != NONE).all())
        sight = self.weigh(frames[moments], hidden)
        return replace(sight, moments=moments, blank=int(blanks[moments[0]]))

    def weigh(self, frames: Floats, hidden: Sequence[int]) -> Sight:
        """`frames` are placed, and none is blank."""
        impression = self.senses.impression(frames, hidden)
        evidence = self.senses.evidence(impression)
        shares = sigmoid(self.mention(evidence) + np.log(self.senses.concepts.prior))
        if not hidden:
            shares = self.senses.recognised(frames, shares)
        looks = evidence[:, LOOK] * self.senses.concepts.rarity
        topic, query = impression.recalled[TOPIC], self.senses.query(frames)
        pulls = self.gist.pulls(shares, topic, query, looks)
        return Sight(impression, np.arange(len(frames)), NONE, evidence, shares, pulls)

    def contrast(self, sight: Sight, words: Meanings) -> Floats:
        """Some words' evidence, beside their kin's and that of the rival with the most."""
        evidence, prior = sight.evidence[words.numbers], self.senses.concepts.prior
        if (new := words.numbers < 0).any():
            evidence[new] = self.senses.evidence_of_new(sight.impression, words, new)
        own, lifts = self.mention(evidence), self.mention(sight.evidence[words.rivals])
        rival = words.rivals[np.arange(len(lifts)), lifts.argmax(1)]
        unlisted = new * prior.min()  # A new word is not among the concepts that imply it.
        pools = [
            pooled(sight.shares, words.implying) + unlisted * np.exp(own),
            pooled(sight.shares, words.rivals),
            pooled(prior, words.implying) + unlisted,
            pooled(prior, words.rivals),
        ]
        odds = own, lifts.max(1), lifts.mean(1)
        return np.column_stack([evidence, sight.evidence[rival], *odds, *np.log(pools)])

    def meanings(
        self, words: Sequence[ContentWord], read: Callable[[list[str]], Floats]
    ) -> Meanings:
        """`read` is the last backbone's text side, called only for words that are new."""
        concepts, known = self.senses.concepts, self.senses.concepts.numbers
        numbers = np.array([known.get(w.lemma, known.get(w.text.lower(), -1)) for w in words])
        found = concepts.meanings(numbers)
        if unmet := [word for word, number in zip(words, numbers, strict=True) if number < 0]:
            new = numbers < 0
            found.vectors[new] = self.vectors_of_new(read([word.text.lower() for word in unmet]))
            found.kinds[new] = [KINDS.index(word.kind) for word in unmet]
            found.rivals[new] = concepts.rivals_of_new(found.vectors[new])
            found.implying[new] = implying([w.lemma for w in unmet], found.kinds[new], concepts)
        return replace(found, lemmas=[word.lemma for word in words])

    def vectors_of_new(self, text_vectors: Floats) -> Floats:
        return self.senses.space.unit(text_vectors @ self.bridge[:-1] + self.bridge[-1])

    def judge(self, sight: Sight, words: Meanings) -> tuple[Floats, Array]:
        """Each word's log-odds of being shown, and the frame that shows it best."""
        likeness = self.senses.likeness(sight.impression.frames, words.vectors)
        frames = sight.moments[likeness.argmax(0)]
        if sight.blank != NONE:
            return odds_on_blank(sight.blank, words.lemmas), frames
        return self.support(self.contrast(sight, words)), frames
