"""The decoder's training examples: each clip's shortlists, and its best captions in each style."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from scipy.linalg import inv

from clipsay.arrays import Arrays, Floats
from clipsay.metrics.cider import SIGMA
from clipsay.models.grounded.evidence import EvidenceExtractor
from clipsay.models.grounded.grounder import ConceptScores, Grounder
from clipsay.models.grounded.search import decoder_inputs, shortlist
from clipsay.models.grounded.training.corpus import Tokens, mentions
from clipsay.progress import track
from clipsay.training.examples import Example

_SHORTLISTS = 4  # Of each clip. With one, the decoder would learn it by heart.
_RIDGE = 4
_BEST_SHARE, _FEWEST = 0.4, 3  # Of a clip's captions, for each style.
_UNCONFIRMED_PENALTY = 0.12
_GRAMMAR_BONUS = 1.2  # In standard deviations of the clip's captions' scores.
_WORD_BONUS, _LONG = 0.08, 12  # A specific caption needs room, up to this many words.
_NGRAM_ORDERS = 4


def make_examples(
    grounder: Grounder,
    frames: Floats,
    clips: Sequence[Sequence[Tokens]],
    shortlist_size: int,
    random: np.random.Generator,
) -> list[Example]:
    """`clips` are the first rows of the text memory, and `frames` are of the first of those."""
    examples, synthetic = [], SyntheticFeatures(grounder.extractor, frames)

    def scores(row: int, turn: int) -> ConceptScores:
        if row < len(frames) and turn < 2:
            # Once as footage that is in the memories, and once as new footage.
            return grounder.score_frames(frames[row], [row] if turn else [])
        donor = int(random.integers(len(frames)))
        return grounder.score_frames(synthetic.frames(row, donor), [row, donor])

    for row, captions in enumerate(track(clips, "Preparing examples", len(clips))):
        variants = (scores(row, turn) for turn in range(_SHORTLISTS))
        shortlists = [shortlist(grounder.concepts, each, shortlist_size) for each in variants]
        for brief, best in zip((True, False), _best_captions(captions, grounder), strict=True):
            examples.append(Example(partial(_any_of, shortlists, brief, row), best))
    return examples


class SyntheticFeatures:
    """Frames for a clip that has only captions, as informative and as noisy as real ones.

    They are a regression's prediction from the clip's key, plus its residual on a real clip.
    """

    def __init__(self, extractor: EvidenceExtractor, frames: Floats) -> None:
        """`frames` (clips, frames, width) are those of the text memory's first clips."""
        space, self._keys = extractor.space, extractor.text_memory.keys
        keys, means = self._keys[: len(frames)], frames.mean(1)
        # Text and frames share a space, so a scaled key is a first guess, which is then corrected.
        parts = zip(space.parts(means), space.parts(keys), strict=True)
        slopes = [(mean * key).sum() / (key * key).sum().clip(1e-9) for mean, key in parts]
        self._slopes = np.repeat(slopes, space.widths)
        inverse = inv(keys @ keys.T + _RIDGE * np.eye(len(keys), dtype=np.float32))
        weights = inverse @ (means - self._slopes * keys)
        self._correction = keys.T @ weights
        leave_one_out_errors = weights / inverse.diagonal()[:, None]
        self._residuals = frames + (leave_one_out_errors - means)[:, None]

    def frames(self, row: int, donor: int) -> Floats:
        key = self._keys[row]
        frames: Floats = self._residuals[donor] + self._slopes * key + key @ self._correction
        return frames


def _any_of(shortlists: Sequence[Arrays], brief: bool, row: int) -> Arrays:
    chosen = shortlists[int(torch.randint(len(shortlists), ()))]
    return decoder_inputs(chosen, brief) | {"clip": np.array([row])}


def _best_captions(captions: Sequence[Tokens], grounder: Grounder) -> list[list[Tokens]]:
    """For the brief style, those most like the others. For the specific, the most informative."""
    concepts = grounder.concepts
    cider = pairwise_cider(captions, concepts.idf[concepts.of_word])
    consensus = cider.sum(1) - cider.diagonal()

    said = mentions(captions, concepts)
    used = np.unique(said.indices)
    said = said[:, used].toarray()
    others = (said.sum(0) - said) / len(captions)
    # A word counts by how rare it is: for the caption if others confirm it, and otherwise against.
    information = (said * (np.sqrt(others) - _UNCONFIRMED_PENALTY) * concepts.idf[used]).sum(1)
    information += _WORD_BONUS * np.array(list(map(len, captions))).clip(max=_LONG)

    count = max(_FEWEST, round(_BEST_SHARE * len(captions)))
    is_grammatical = np.array(list(map(grounder.usage.is_grammatical, captions)))
    scores = [s + _GRAMMAR_BONUS * s.std() * is_grammatical for s in (consensus, information)]
    return [[captions[i] for i in np.argsort(-s, kind="stable")[:count]] for s in scores]


def pairwise_cider(sentences: Sequence[Tokens], idf: Floats) -> Floats:
    """An estimate of CIDEr between each two sentences, from 0 to 1.

    A model keeps no frequencies of n-grams, so an n-gram's weight comes from its words' `idf`.
    """
    total = np.zeros((len(sentences), len(sentences)), np.float32)
    for order in range(1, _NGRAM_ORDERS + 1):
        columns: dict[tuple[int, ...], int] = {}
        cells = [
            (row, columns.setdefault(tuple(words[at : at + order]), len(columns)))
            for row, words in enumerate(sentences)
            for at in range(len(words) - order + 1)
        ]
        if not cells:
            break
        weights = (idf[np.array(list(columns))].sum(1) + 0.12 * order - 0.27).clip(0.01, 0.55)
        vectors = np.zeros((len(sentences), len(columns)), np.float32)
        rows, grams = np.array(cells).T
        vectors[rows, grams] = weights[grams]
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
        total += vectors @ vectors.T
    lengths = np.array(list(map(len, sentences)), np.float32)
    total *= np.exp(-((lengths[:, None] - lengths) ** 2) / (2 * SIGMA**2)) / _NGRAM_ORDERS
    return total
