"""The evidence for each concept in a clip: the captions of similar clips, and the frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clipsay.arrays import Array, Floats, unit
from clipsay.models.grounded.concepts import KINDS, Concepts, WordConcepts

_NEIGHBOURS = 200  # Farther clips weigh next to nothing.
_TEXT_TEMPERATURES = (0.2, 0.45, 1.0)  # From the nearest clip or two to a whole topic.
_VIDEO_TEMPERATURE = 0.7
_DUPLICATE_COSINES = 0.85, 0.98  # From perhaps the same footage to surely the same.

# The second and third temperatures, as rows of `Neighbours.shares` and columns of the evidence.
NEAR, TOPIC = 1, 2
VISUAL = 6  # The column of the evidence that holds a concept's similarity to the mean frame.


@dataclass(frozen=True)
class JointSpace:
    """The backbones' embeddings, concatenated. Each backbone embeds both frames and text.

    Frames and text lie in separate cones, so each is centred on its own mean.
    """

    widths: Array  # Of each backbone's part of a vector. The first backbone is the strongest.
    centre: Floats  # The mean training frame.

    def parts(self, vectors: Array) -> list[Array]:
        return np.split(vectors, np.cumsum(self.widths)[:-1], -1)

    def normalise(self, vectors: Array) -> Floats:
        """Each backbone's part at length one."""
        return np.concatenate([unit(part) for part in self.parts(vectors)], -1)

    def embed(self, streams: list[Floats]) -> Floats:
        """From each backbone's (frames, width) to (frames, all widths)."""
        return np.concatenate([unit(stream) for stream in streams], -1) - self.centre

    def cosines(self, ours: Floats, theirs: Floats) -> Floats:
        """Of unit vectors (..., width) with (many, width), in each part: (..., many, parts)."""
        pairs = zip(self.parts(ours), self.parts(theirs), strict=True)
        return np.stack([one @ other.T for one, other in pairs], -1)


@dataclass(frozen=True)
class Memory:
    """The training clips' concept shares, each under a key vector. It holds no sentence.

    In training, a clip must not retrieve itself, so its row is `left_out`.
    """

    keys: Floats  # (clips, width)
    hubness: Floats  # (clips,): how well a key matches videos in general, which is subtracted.
    inverse_gram: Floats  # (width, width): of the keys, with a ridge.
    concepts: Array  # (clips, most): each clip's commonest concepts,
    shares: Floats  # and their shares.

    def retrieve(
        self, query: Floats, temperatures: Sequence[float], size: int, left_out: Sequence[int]
    ) -> tuple[Floats, Floats]:
        """Softmax means over the nearest clips: of their shares, (temperatures, size), and keys."""
        scores = self.keys @ query - self.hubness
        scores[self._present(left_out)] = -1e4
        count = min(_NEIGHBOURS, len(scores))
        nearest = np.argpartition(scores, -count)[-count:]
        weights = np.exp(
            (scores[nearest] - scores.max()) / np.array(temperatures, np.float32)[:, None]
        )
        weights /= weights.sum(1, keepdims=True)
        concepts, shares = self.concepts[nearest].ravel(), self.shares[nearest]
        means = [np.bincount(concepts, (shares * each[:, None]).ravel(), size) for each in weights]
        return np.array(means, np.float32), weights @ self.keys[nearest]

    def regress(self, query: Floats, size: int, left_out: Sequence[int]) -> Floats:
        """How far each share's square root is above its mean, by ridge regression on the keys."""
        solved, rows = self.inverse_gram @ query, self._present(left_out)
        for key in self.keys[rows]:  # The Sherman-Morrison update, for one row less.
            direction = self.inverse_gram @ key
            solved += direction * (key @ solved) / max(1 - key @ direction, 1e-3)
        weights = self.keys @ solved
        weights[rows] = 0
        votes = self._roots * (weights - weights.mean())[:, None]
        return np.bincount(self.concepts.ravel(), votes.ravel(), size).astype(np.float32)

    @cached_property
    def _roots(self) -> Floats:
        roots: Floats = np.sqrt(self.shares)
        return roots

    def _present(self, rows: Sequence[int]) -> list[int]:
        return [row for row in set(rows) if row < len(self.keys)]


@dataclass(frozen=True)
class Neighbours:
    """A clip's frames, and what the two memories give for them."""

    frames: Floats  # (frames, width)
    shares: Floats  # (temperatures, concepts): the text memory's, then the video memory's.
    regressed: Floats  # (memories, concepts)
    mean_key: Floats  # (width,): of the nearest clips in the text memory.


@dataclass(frozen=True)
class EvidenceExtractor:
    space: JointSpace
    concepts: Concepts
    text_memory: Memory  # Keyed by captions, so it also holds the clips that have no video.
    video_memory: Memory  # Keyed by frames. Its clips are the first rows of the text memory.
    query_scale: Floats  # (width,): gives a query's scores a standard deviation of one.

    def query(self, frames: Floats) -> Floats:
        return self.space.normalise(frames.mean(-2)) * self.query_scale

    def neighbours(self, frames: Floats, left_out: Sequence[int] = ()) -> Neighbours:
        query, size = self.query(frames), len(self.concepts.names)
        text, video = self.text_memory, self.video_memory
        by_text, keys = text.retrieve(query, _TEXT_TEMPERATURES, size, left_out)
        by_video, _ = video.retrieve(query, [_VIDEO_TEMPERATURE], size, left_out)
        regressed = [memory.regress(query, size, left_out) for memory in (text, video)]
        return Neighbours(frames, np.vstack([by_text, by_video]), np.array(regressed), keys[NEAR])

    def evidence(self, clip: Neighbours) -> Floats:
        """(concepts, inputs)."""
        concepts = self.concepts
        visual = self._similarities(clip, concepts.vectors)
        retrieved = clip.shares, clip.regressed, concepts.prior
        return _inputs(*retrieved, visual, visual[0][concepts.confusables], concepts.kinds)

    def evidence_of_unknown(self, clip: Neighbours, words: WordConcepts, unknown: Array) -> Floats:
        """Of the `unknown` ones among `words`, which count as rare, and are in no memory."""
        prior = np.full(unknown.sum(), self.concepts.prior.min())
        shares, regressed = (0 * rows[:, :1] * prior for rows in (clip.shares, clip.regressed))
        confusables = self.concepts.vectors[words.confusables[unknown]] @ self.query(clip.frames)
        visual = self._similarities(clip, words.vectors[unknown])
        return _inputs(shares, regressed, prior, visual, confusables, words.kinds[unknown])

    def blend_with_duplicate(self, frames: Floats, shares: Floats) -> Floats:
        """A near duplicate of a training clip takes most of its `shares` from that clip."""
        memory = self.video_memory
        cosines = memory.keys @ self.space.normalise(frames.mean(0)) / len(self.space.widths)
        nearest = cosines.argmax()
        weight = np.float32(np.interp(cosines[nearest], _DUPLICATE_COSINES, (0, 0.9)))
        stored = np.bincount(memory.concepts[nearest], memory.shares[nearest], len(shares))
        return shares + weight * (stored.astype(np.float32) - shares)

    def frame_similarity(self, frames: Floats, vectors: Floats) -> Floats:
        """(frames, vectors), with a standard deviation of about one."""
        return self.space.normalise(frames) * self.query_scale @ vectors.T

    def _similarities(self, clip: Neighbours, vectors: Floats) -> Floats:
        """To the mean frame, its first backbone's part, the mean key, and the best frame."""
        query = self.query(clip.frames)
        first = query * (np.arange(len(query)) < self.space.widths[0])
        frames = self.space.normalise(clip.frames) * self.query_scale
        # One pass over the vectors, which are many.
        similarities = (vectors @ np.transpose([query, first, clip.mean_key, *frames])).T
        return np.vstack([similarities[:3], similarities[3:].max(0)])


def _inputs(
    shares: Floats,
    regressed: Floats,
    prior: Floats,
    visual: Floats,
    confusables: Floats,
    kinds: Array,
) -> Floats:
    """`confusables` (concepts, some) has the clip's similarity to each concept's confusables."""
    rows = [
        np.log((shares + 0.02 * prior + 2e-5) / prior),
        regressed / (np.sqrt(prior) + 0.01),
        visual,
        confusables.max(1),
        confusables.mean(1),
        np.log(prior),
        np.equal.outer(range(1, len(KINDS)), kinds),
    ]
    return np.vstack(rows, dtype=np.float32).T
