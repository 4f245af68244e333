"""The evidence for each concept in a clip: what similar clips were called, and how it looks."""

from dataclasses import dataclass

import numpy as np

from clipsay.graphs import Array, Floats
from clipsay.grounding.concepts import KINDS, Concepts
from clipsay.grounding.memory import Memory
from clipsay.grounding.space import Space

_TEXT_TEMPERATURES = (0.2, 0.45, 1.0)  # From the nearest clip or two to a whole topic.
_VIDEO_TEMPERATURE = 0.7
_FAMILIAR = 0.85, 0.98  # Cosines: from perhaps the same footage to surely the same.


@dataclass(frozen=True)
class Senses:
    space: Space
    concepts: Concepts
    described: Memory  # Keyed by captions, so it holds the clips that have no video too.
    watched: Memory  # Keyed by video. Its clips are the first of `described`.
    emphasis: Floats  # (width,): scales a query so that its scores have a spread of one.
    spreads: Floats  # (backbones,): of the cosines between clips and concepts.

    def query(self, frames: Floats) -> Floats:
        return self.space.unit(frames.mean(-2)) * self.emphasis

    def evidence(self, frames: Floats, hidden: Array | None = None) -> Floats:
        """From frames (clips, frames, width) to (clips, concepts, inputs).

        In training, a clip must not recall itself: `hidden` (clips, any) are rows to leave out.
        """
        concepts, query, size = self.concepts, self.query(frames), len(self.concepts.names)
        by_text = self.described.recall(query, _TEXT_TEMPERATURES, size, hidden)
        by_video = self.watched.recall(query, [_VIDEO_TEMPERATURE], size, hidden)
        shares = np.concatenate([by_text, by_video], -1)
        return self._inputs(frames, shares, concepts.vectors, concepts.prior, concepts.kinds)

    def evidence_of_new(self, frames: Floats, vectors: Floats, kinds: Array) -> Floats:
        """For one clip, of concepts that training never met: as rare as any, and never recalled."""
        shares = np.zeros((1, len(vectors), len(_TEXT_TEMPERATURES) + 1), np.float32)
        prior = np.full(len(vectors), self.concepts.prior.min())
        evidence: Floats = self._inputs(frames[None], shares, vectors, prior, kinds)[0]
        return evidence

    def recognised(self, frames: Floats, shares: Floats) -> Floats:
        """A clip that is all but one of the training clips takes what people said of that one."""
        cosines = self.watched.keys @ self.space.unit(frames.mean(0)) / len(self.spreads)
        same = cosines.argmax()
        trust = np.float32(np.interp(cosines[same], _FAMILIAR, (0, 0.9)))
        said = np.bincount(self.watched.concepts[same], self.watched.shares[same], len(shares))
        return shares + trust * (said.astype(np.float32) - shares)

    def likeness(self, frames: Floats, vectors: Floats) -> Floats:
        """Of each frame to each vector, (..., frames, vectors), with a spread of about one."""
        queries = self.space.unit(frames) * self.emphasis
        flat = queries.reshape(-1, queries.shape[-1]) @ vectors.T  # One product, not one a clip.
        return flat.reshape(*queries.shape[:-1], len(vectors))

    def _inputs(
        self, frames: Floats, shares: Floats, vectors: Floats, prior: Floats, kinds: Array
    ) -> Floats:
        prior = prior[:, None]
        lift = np.log((shares + 0.02 * prior + 2e-5) / prior)
        whole = self.space.cosines(self.space.unit(frames.mean(1)), vectors) / self.spreads
        best_frame = self.likeness(frames, vectors).max(1)[..., None]
        about = np.concatenate([np.log(prior) / 2 + 3, np.eye(len(KINDS))[kinds, 1:]], -1)
        always = np.broadcast_to(about, (len(frames), *about.shape))
        return np.concatenate([lift, whole, best_frame, always], -1, dtype=np.float32)
