"""CIDEr-D (Vedantam, Zitnick and Parikh, 2015): agreement on n-grams that few clips share."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from clipsay.errors import DatasetError
from clipsay.metrics.ngrams import Counts, Floats, Ints, References, Sentences
from clipsay.text.tokens import Tokeniser, tokeniser_for

SIGMA = 6.0
UNDEFINED = "CIDEr is undefined over one clip: it weighs an n-gram by how few clips have it"


class Cider:
    """Scores any number of predictions against references that are weighed once.

    Document frequencies come from `corpus`, or else from the references themselves.
    """

    def __init__(
        self, references: References, corpus: References | None = None, sigma: float = SIGMA
    ) -> None:
        self._references = references
        self._corpus = references if corpus is None else corpus
        if len(self._corpus.sizes) < 2:
            raise DatasetError(UNDEFINED)
        self._sigma = sigma
        self._idfs = [_idf(table, self._corpus) for table in self._corpus.counts]
        self._vectors = self._weigh(references)

    def statistics(self, predictions: Sentences, clips: Ints | None = None) -> Floats:
        """Each prediction's score times 100. `clips` holds their clips, if not one each in turn."""
        references = self._references
        clips = np.arange(len(references.sizes)) if clips is None else clips
        total = np.zeros(len(predictions))
        vectors = self._weigh(predictions)
        for order, (ours, theirs) in enumerate(references.shared(predictions, clips)):
            said = predictions.counts[order].sentence[ours]
            known = references.counts[order].sentence[theirs]
            (weight, scale), (their_weight, their_scale) = vectors[order], self._vectors[order]
            overlap = np.minimum(weight[ours], their_weight[theirs]) * their_weight[theirs]
            gap = predictions.lengths[said] - references.lengths[known]
            penalty = np.exp(-(gap**2) / (2 * self._sigma**2))
            similarity = overlap * scale[said] * their_scale[known] * penalty
            total += np.bincount(said, similarity, len(predictions))
        return 100 * 10 * total / references.orders / references.sizes[clips]

    def _weigh(self, sentences: Sentences) -> list[tuple[Floats, Floats]]:
        """For each order, every row's TF-IDF weight and one over every sentence's norm."""
        idfs = self._idfs
        if sentences is not self._corpus:
            numbers = sentences.grams_in(self._corpus)
            idfs = [idf[number] for idf, number in zip(idfs, numbers, strict=True)]
        vectors = []
        for table, idf in zip(sentences.counts, idfs, strict=True):
            weight = table.times * idf[table.gram]
            norm = np.sqrt(np.bincount(table.sentence, weight**2, len(sentences)))
            vectors.append((weight, 1 / np.where(norm > 0, norm, 1)))
        return vectors


def _idf(table: Counts, corpus: References) -> Floats:
    """Each n-gram's inverse document frequency. One more, for ABSENT, comes last."""
    clips = len(corpus.sizes)
    first_in_clip = np.diff(table.gram * clips + corpus.clip[table.sentence], prepend=-1) > 0
    frequency = np.bincount(table.gram[first_in_clip], minlength=len(table.spellings) + 1)
    idf: Floats = np.log(clips / np.maximum(frequency, 1))
    return idf


def signature(frequencies: str) -> str:
    return f"D,sigma={SIGMA:g},df={frequencies}"


def cider(predictions: Sequence[str], references: Sequence[Sequence[str]]) -> float:
    """The corpus score of raw sentences, times 100. The last few sets of references stay cached."""
    if len(predictions) != len(references):
        raise ValueError(f"{len(predictions)} predictions for {len(references)} clips")
    tokeniser = tokeniser_for(references, predictions)
    scorer = _scorer(tuple(map(tuple, references)), tokeniser)
    return float(scorer.statistics(Sentences(list(map(tokeniser, predictions)))).mean())


@lru_cache(maxsize=4)
def _scorer(references: tuple[tuple[str, ...], ...], tokeniser: Tokeniser) -> Cider:
    return Cider(References([list(map(tokeniser, clip)) for clip in references]))
