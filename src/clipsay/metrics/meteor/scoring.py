"""Each clip's statistics against its best reference, and the score of any sum of them."""

from collections.abc import Sequence

import numpy as np

from clipsay.errors import DatasetError
from clipsay.metrics.meteor.alignment import Match, align
from clipsay.metrics.meteor.lexicon import lexicon
from clipsay.metrics.meteor.matching import EXACT, candidates
from clipsay.metrics.meteor.normalising import normalised
from clipsay.metrics.ngrams import Floats, Ints, References, Sentences, ranges

ALPHA, BETA, GAMMA, DELTA = 0.85, 0.2, 0.6, 0.75
STAGE_WEIGHTS = np.array([1.0, 0.6, 0.8, 0.6])
MAX_WORDS = 2000  # The search takes time in the square of a caption's length.

_BLOCK = 1000  # Clips that are matched at once, which bounds the memory.
_ROUNDING = 1e-9


def statistics(predictions: Sequence[str], references: Sequence[Sequence[str]]) -> Floats:
    """For each tokenised prediction: its weight, the weight of its matched words, the same two
    for its best reference, the chunks, and the mean number of words matched."""
    rows: list[Floats] = []
    for first in range(0, len(predictions), _BLOCK):
        block = slice(first, first + _BLOCK)
        said = Sentences(list(map(normalised, predictions[block])))
        known = References([dict.fromkeys(map(normalised, clip)) for clip in references[block]])
        pairs = _Pairs(said, known)
        rows += map(pairs.best, range(len(said)))
    return np.array(rows)


def scores(totals: Floats) -> Floats:
    """METEOR times 100, from a clip's statistics or any sum of them along the last axis."""
    said, said_matched, known, known_matched, chunks, matched = np.moveaxis(totals, -1, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        f_mean = 1 / ((1 - ALPHA) * said / said_matched + ALPHA * known / known_matched)
        return np.where(matched > 0, 100 * f_mean * (1 - GAMMA * (chunks / matched) ** BETA), 0)


class _Pairs:
    """Every prediction beside each of its references. Few pairs need the search, because a cheap
    ceiling on their score shows that they cannot be the best."""

    def __init__(self, said: Sentences, known: References) -> None:
        if (longest := max(said.lengths.max(), known.lengths.max())) > MAX_WORDS:
            raise DatasetError(f"METEOR takes captions of up to {MAX_WORDS} words, not {longest}")
        self._said, self._known = said, known
        self._our_weights, self._their_weights = _word_weights(said), _word_weights(known)
        self._our_totals = np.bincount(said.owner, self._our_weights, len(said))
        self._their_totals = np.bincount(known.owner, self._their_weights, len(known))

        self._matches = candidates(said, known)
        _, start, _, reference_start, _ = self._matches.T
        self._pair = known.owner[reference_start]
        self._bounds = np.searchsorted(self._pair, np.arange(len(known) + 1))
        start -= said.starts[said.owner[start]]
        reference_start -= known.starts[self._pair]
        self._ceilings = scores(self._statistics_at_most())

    def best(self, clip: int) -> Floats:
        """The statistics against the best reference: the first, if several tie."""
        first = self._known.first[clip]
        ceilings = self._ceilings[first : first + self._known.sizes[clip]]
        tried, top = {}, 0.0
        for index in np.argsort(-ceilings):
            if ceilings[index] < top - _ROUNDING:
                break
            row = self._statistics(clip, first + index)
            score = float(scores(row))
            tried[index], top = (score, row), max(top, score)
        return next(row for _, (score, row) in sorted(tried.items()) if score > top - _ROUNDING)

    def _statistics(self, clip: int, pair: int) -> Floats:
        said, known = self._said, self._known
        rows = self._matches[self._bounds[pair] : self._bounds[pair + 1]].tolist()
        if said.lines[clip].split() == known.lines[pair].split():
            rows = [row for row in rows if row[0] == EXACT]
        chosen, chunks = align(list(map(Match._make, rows)), known.lengths[pair])

        ours = self._our_weights[said.starts[clip] :]
        theirs = self._their_weights[known.starts[pair] :]
        our_share, their_share, words = 0.0, 0.0, 0
        for match in chosen:
            weight = STAGE_WEIGHTS[match.stage]
            our_share += weight * sum(ours[word] for word in match.words)
            their_share += weight * sum(theirs[word] for word in match.reference_words)
            words += match.length + match.reference_length
        if chunks == 1 and words == said.lengths[clip] + known.lengths[pair]:
            chunks = 0  # Two sentences that match from end to end pay no penalty.
        our_total, their_total = self._our_totals[clip], self._their_totals[pair]
        return np.array([our_total, our_share, their_total, their_share, chunks, words / 2])

    def _statistics_at_most(self) -> Floats:
        """Each pair's statistics if every word got its best match, all in one chunk."""
        said, known = self._said, self._known
        stage, start, length, reference_start, reference_length = self._matches.T
        # Each pair gets a copy of its prediction's words.
        sizes = said.lengths[known.clip]
        pair, word = ranges(said.starts[known.clip], sizes)
        ours = _best_stage(len(word), (np.cumsum(sizes) - sizes)[self._pair] + start, length, stage)
        theirs = _best_stage(
            len(known.words), known.starts[self._pair] + reference_start, reference_length, stage
        )
        words = np.bincount(np.append(pair[ours > 0], known.owner[theirs > 0]), None, len(known))
        return np.column_stack(
            [
                self._our_totals[known.clip],
                np.bincount(pair, ours * self._our_weights[word], len(known)),
                self._their_totals,
                np.bincount(known.owner, theirs * self._their_weights, len(known)),
                words < sizes + known.lengths,
                words / 2,
            ]
        )


def _best_stage(words: int, start: Ints, length: Ints, stage: Ints) -> Floats:
    """For each word, the greatest weight among the matches that cover it."""
    match, word = ranges(start, length)
    best = np.zeros(words)
    np.maximum.at(best, word, STAGE_WEIGHTS[stage[match]])
    return best


def _word_weights(sentences: Sentences) -> Floats:
    light = lexicon().function_words
    weights = [1 - DELTA if word in light else DELTA for word in sentences.vocabulary]
    return np.array(weights)[sentences.words]
