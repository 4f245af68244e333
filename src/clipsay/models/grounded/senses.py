"""The evidence for each concept in a clip: what similar clips were called, and how it looks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clipsay.arrays import Array, Floats
from clipsay.models.grounded.concepts import KINDS, Concepts, Meanings
from clipsay.models.grounded.memory import Memory
from clipsay.models.grounded.space import Space

_TEXT_TEMPERATURES = (0.2, 0.45, 1.0)  # From the nearest clip or two to a whole topic.
_VIDEO_TEMPERATURE = 0.7
_FAMILIAR = 0.85, 0.98  # Cosines: from perhaps the same footage to surely the same.

NEAR, TOPIC = 1, 2  # Two ways of recalling, which are also the first columns of the evidence.
LOOK = 6  # The column for a concept's own likeness to the clip.


@dataclass(frozen=True)
class Impression:
    """What a clip brings to mind, before any concept is weighed."""

    frames: Floats  # (frames, width)
    recalled: Floats  # (ways of recalling, concepts): mean shares.
    regressed: Floats  # (memories, concepts)
    typical: Floats  # (width,): the mean key of the clips that are most like it.


@dataclass(frozen=True)
class Senses:
    space: Space
    concepts: Concepts
    described: Memory  # Keyed by captions, so it holds the clips that have no video too.
    watched: Memory  # Keyed by video. The training clips that have one are the first of both.
    emphasis: Floats  # (width,): scales a query so that its scores have a spread of one.

    def query(self, frames: Floats) -> Floats:
        return self.space.unit(frames.mean(-2)) * self.emphasis

    def impression(self, frames: Floats, hidden: Sequence[int] = ()) -> Impression:
        """`hidden` is for training, as in `Memory`."""
        query, size = self.query(frames), len(self.concepts.names)
        by_text, keys = self.described.recall(query, _TEXT_TEMPERATURES, size, hidden)
        by_video, _ = self.watched.recall(query, [_VIDEO_TEMPERATURE], size, hidden)
        regressed = [each.regress(query, size, hidden) for each in (self.described, self.watched)]
        return Impression(frames, np.vstack([by_text, by_video]), np.array(regressed), keys[NEAR])

    def evidence(self, seen: Impression) -> Floats:
        """(concepts, inputs)."""
        concepts = self.concepts
        looks = self._looks(seen, concepts.vectors)
        memories = seen.recalled, seen.regressed, concepts.prior
        return _inputs(*memories, looks, looks[0][concepts.rivals], concepts.kinds)

    def evidence_of_new(self, seen: Impression, words: Meanings, new: Array) -> Floats:
        """Of the `words` that training never met: as rare as any, and never recalled."""
        prior = np.full(new.sum(), self.concepts.prior.min())
        recalled, regressed = (0 * rows[:, :1] * prior for rows in (seen.recalled, seen.regressed))
        rivals = self.concepts.vectors[words.rivals[new]] @ self.query(seen.frames)
        looks = self._looks(seen, words.vectors[new])
        return _inputs(recalled, regressed, prior, looks, rivals, words.kinds[new])

    def recognised(self, frames: Floats, shares: Floats) -> Floats:
        """A clip that is all but one of the training clips takes what people said of that one."""
        cosines = self.watched.keys @ self.space.unit(frames.mean(0)) / len(self.space.widths)
        same = cosines.argmax()
        trust = np.float32(np.interp(cosines[same], _FAMILIAR, (0, 0.9)))
        said = np.bincount(self.watched.concepts[same], self.watched.shares[same], len(shares))
        return shares + trust * (said.astype(np.float32) - shares)

    def likeness(self, frames: Floats, vectors: Floats) -> Floats:
        """Of each frame to each vector, (frames, vectors), with a spread of about one."""
        return self.space.unit(frames) * self.emphasis @ vectors.T

    def _looks(self, seen: Impression, vectors: Floats) -> Floats:
        """Likeness to the clip, its first backbone's view, its topic, and its best frame."""
        query = self.query(seen.frames)
        first = query * (np.arange(len(query)) < self.space.widths[0])
        views = [query, first, seen.typical, *(self.space.unit(seen.frames) * self.emphasis)]
        looks = (vectors @ np.transpose(views)).T  # One pass over the vectors, which are many.
        return np.vstack([looks[:3], looks[3:].max(0)])


def _inputs(
    recalled: Floats, regressed: Floats, prior: Floats, looks: Floats, rivals: Floats, kinds: Array
) -> Floats:
    """`rivals` (concepts, some) is how much the clip looks like each one's rivals."""
    lifts = np.log((recalled + 0.02 * prior + 2e-5) / prior)
    rows = [lifts, regressed / (np.sqrt(prior) + 0.01), looks, rivals.max(1), rivals.mean(1)]
    about = [np.log(prior), np.equal.outer(range(1, len(KINDS)), kinds)]
    return np.vstack([*rows, *about], dtype=np.float32).T
