"""How the beam search scores sentences: by the decoder, the clip, the grammar and seen n-grams.

The search sees only a shortlist of the clip's likeliest words. Its tokens are positions in it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from clipsay.arrays import Array, Arrays, Floats
from clipsay.models.beam import Beam, Network, beam_search
from clipsay.models.config import ModelConfig
from clipsay.models.grounded.concepts import Concepts
from clipsay.models.grounded.evidence import VISUAL
from clipsay.models.grounded.grammar import Parse, advance, is_complete, start_parse
from clipsay.models.grounded.grounder import ConceptScores, Grounder, similarity
from clipsay.models.grounded.settings import GroundedSettings
from clipsay.models.rules import Rules
from clipsay.text.vocabulary import END, UNKNOWN, Vocabulary

SPECIAL_TOKENS = UNKNOWN + 1
CUES = ("share", "visual", "lift", "relevance")  # What the decoder is told about each word.

_REDUNDANCY_PENALTY, _REPEAT_PENALTY = 6, 10
# For each place in the beam, the next words that meet the grammar, and then the n-gram penalty.
_PARSED, _PENALISED = 20, 3
# The search ends when sentences of this many words are all this many nats behind a finished one.
_EARLY_STOP_WORDS, _EARLY_STOP_MARGIN = 10, 4


class Weights(NamedTuple):
    """Of each term that is added to a sentence's log-probability, in nats."""

    similarity: float  # Of its embedding to the clip's.
    coverage: float  # How much it says of what most captions of the clip would.
    length: float  # For each word, since the decoder prefers short sentences.
    unseen_ngrams: float  # Subtracted.


SPECIFIC = Weights(similarity=65, coverage=8, length=1.2, unseen_ngrams=6)
BRIEF = Weights(similarity=12, coverage=2, length=0.1, unseen_ngrams=1.5)


def shortlist(concepts: Concepts, clip: ConceptScores, size: int) -> Arrays:
    """The special tokens, which keep their ids, then the likeliest words; and each one's CUES."""
    likely = clip.shares[concepts.of_word] * concepts.word_shares
    likely[:SPECIAL_TOKENS] = 1
    words = np.sort(np.argpartition(-likely, min(size, len(likely)) - 1)[:size])
    ids = concepts.of_word[words]
    lifts = np.log(clip.shares[ids] / concepts.prior[ids])
    cues = np.column_stack([likely[words], clip.evidence[ids, VISUAL], lifts, clip.relevance[ids]])
    return {"words": words, "cues": cues.astype(np.float32)}


def decoder_inputs(shortlisted: Arrays, brief: bool) -> Arrays:
    return shortlisted | {"brief": np.array([brief], np.int64)}


class SentenceSearch:
    def __init__(
        self, config: ModelConfig, grounder: Grounder, network: Network, beam: int | None = None
    ) -> None:
        assert isinstance(config.network, GroundedSettings)
        self._size, self._max_words = config.network.shortlist, config.search.max_words
        self._grounder, self._network, self._width = grounder, network, beam or config.search.beam
        self._vocabulary = Vocabulary(config.words)

    def __call__(self, clip: ConceptScores, brief: bool) -> list[str]:
        """A narrow beam may find no grammatical way to finish; it then goes without the grammar."""
        shortlisted = shortlist(self._grounder.concepts, clip, self._size)
        words, roles = shortlisted["words"], self._grounder.usage.roles
        scorer = SentenceScorer(self._grounder, clip, words, BRIEF if brief else SPECIFIC)
        rules = Rules(Vocabulary(self._vocabulary.decode(words[SPECIAL_TOKENS:])), self._max_words)
        streams = {name: each[None] for name, each in decoder_inputs(shortlisted, brief).items()}
        mask = np.ones((1, len(words)), bool)

        def search(roles: list[str]) -> list[int]:
            beam = GroundedBeam(scorer, roles, self._width, self._max_words)
            return beam_search(self._network, streams, mask, rules, beam)[0]

        found = search([roles[word] for word in words if roles]) or search([])
        return self._vocabulary.decode(words[found])


@dataclass(frozen=True)
class RunningSums:
    """Over the concepts of unfinished sentences. Each field has a row for each sentence."""

    relevance: Floats
    squared_norm: Floats  # Of its embedding.
    products: Floats  # (sentences, shortlist): of its embedding with each word's.
    penalties: Floats  # (sentences, shortlist): for repeating itself with each word.
    unsaid: Array  # (sentences, shortlist): whether each word's concept would be new.


class SentenceScorer:
    """The terms of `Weights` for one clip, and for every possible next word at once."""

    def __init__(
        self, grounder: Grounder, clip: ConceptScores, words: Array, weights: Weights
    ) -> None:
        concepts, self._weights = grounder.concepts, weights
        self._usage, self._words = grounder.usage, words
        ids, is_word = concepts.of_word[words], concepts.word_shares[words] > 0
        self._vectors = grounder.sentence_embedding.concepts[ids] * is_word[:, None]
        self._squared_norms = np.square(self._vectors).sum(1)
        self._relevance = clip.relevance[ids] * is_word
        self._same_concept = ids[:, None] == ids
        is_content = is_word & (concepts.kinds[ids] > 0)
        repeats = (
            _REDUNDANCY_PENALTY * concepts.redundancy(ids) + _REPEAT_PENALTY * self._same_concept
        )
        self._penalties = repeats * np.outer(is_content, is_content)
        expected = clip.shares**2 * concepts.idf * (concepts.kinds > 0)
        self._coverage = weights.coverage * is_content * expected[ids] / max(expected.sum(), 1e-9)

    def start(self) -> RunningSums:
        zeros = np.zeros((1, len(self._words)), np.float32)
        return RunningSums(zeros[:, 0], zeros[:, 0], zeros, zeros, zeros == 0)

    def next_words(self, sums: RunningSums) -> tuple[Floats, Array]:
        """(sentences, shortlist): each word's own reward, and the similarity that it leads to."""
        reward = self._weights.length + self._coverage * sums.unsaid - sums.penalties
        return reward, self._weights.similarity * similarity(*self._with_each_word(sums))

    def ngram_penalty(self, written: Array, words: Array) -> Floats:
        """Of the sentences `written`, each with one of `words` more."""
        longer = self._words[np.column_stack([written, words])]
        return self._weights.unseen_ngrams * self._usage.unseen_ngram_penalty(longer)

    def extend(self, sums: RunningSums, rows: Array, words: Array) -> RunningSums:
        """The sentences in `rows`, each with one of `words` more."""
        relevance, squared_norm = (each[rows, words] for each in self._with_each_word(sums))
        added = sums.unsaid[rows, words, None] * self._vectors[words] @ self._vectors.T
        penalties = sums.penalties[rows] + self._penalties[words]
        unsaid = sums.unsaid[rows] & ~self._same_concept[words]
        return RunningSums(relevance, squared_norm, sums.products[rows] + added, penalties, unsaid)

    def _with_each_word(self, sums: RunningSums) -> tuple[Floats, Floats]:
        growth = (2 * sums.products + self._squared_norms) * sums.unsaid
        relevance = sums.relevance[:, None] + self._relevance * sums.unsaid
        return relevance, sums.squared_norm[:, None] + growth


class GroundedBeam(Beam):
    """Of one clip. A finished sentence leaves the beam, so that it takes no other's place."""

    def __init__(
        self, scorer: SentenceScorer, roles: Sequence[str], width: int, max_words: int
    ) -> None:
        """`roles` are each shortlisted word's, or none to go without the grammar."""
        self._scorer, self._roles, self._width, self._max_words = scorer, roles, width, max_words
        self._totals, self._sums = np.zeros(1, np.float32), scorer.start()
        self._parses = [start_parse()]
        self._best: tuple[float, list[int]] = -np.inf, []

    def select(self, log_probabilities: Floats, written: Array) -> tuple[Array, Array]:
        [sentences], length = written, written.shape[-1] + 1
        rewards, similarities = self._scorer.next_words(self._sums)
        totals = self._totals[:, None] + log_probabilities[0] + rewards
        scores = totals + similarities
        self._finish(sentences, scores[:, END])
        totals[:, END] = -np.inf

        # Similarity counts in proportion to length. In full, it would make the most telling noun
        # the subject, whatever its part in the scene: "a refrigerator is preparing food".
        priorities = totals + similarities * length / self._max_words
        rows, words = self._grammatical(priorities)
        penalties = self._scorer.ngram_penalty(sentences[rows], words)
        could_win = scores[rows, words] - penalties > self._best[0] - _EARLY_STOP_MARGIN
        width = self._width if length < _EARLY_STOP_WORDS or could_win.any() else 0
        kept = np.argsort(penalties - priorities[rows, words], kind="stable")[:width]
        rows, words = rows[kept], words[kept]
        self._totals, self._sums = totals[rows, words], self._scorer.extend(self._sums, rows, words)
        self._parses = list(map(self._parse, rows, words))
        return rows[None], words[None]

    def best(self, written: Array) -> list[list[int]]:
        """Without a word if no sentence could be finished."""
        return [self._best[1]]

    def _finish(self, sentences: Array, scores: Floats) -> None:
        """Keeps the best of the sentences that may end here."""
        complete = [not self._roles or is_complete(parse) for parse in self._parses]
        [rows] = np.nonzero(np.isfinite(scores) & complete)
        final = scores[rows] - self._scorer.ngram_penalty(sentences[rows], np.full(len(rows), END))
        self._best = max([self._best, *zip(final.tolist(), sentences[rows].tolist(), strict=True)])

    def _grammatical(self, priorities: Floats) -> Array:
        """The rows and the words of the best continuations that the grammar allows."""
        flat, count = priorities.ravel(), min(_PARSED * self._width, priorities.size)
        top = np.argpartition(-flat, count - 1)[:count]
        top = top[np.argsort(-flat[top], kind="stable")]
        cells = (divmod(cell, priorities.shape[1]) for cell in top[np.isfinite(flat[top])].tolist())
        allowed = ((row, word) for row, word in cells if self._parse(row, word))
        return np.array([*islice(allowed, _PENALISED * self._width)], int).reshape(-1, 2).T

    def _parse(self, row: int, word: int) -> Parse:
        return advance(self._parses[row], self._roles[word]) if self._roles else self._parses[row]
