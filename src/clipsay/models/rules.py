"""What no search may write: special tokens, repeats, and sentences that are empty or break off."""

import numpy as np

from clipsay.arrays import Array, Floats
from clipsay.text.sentences import DANGLING, is_english
from clipsay.text.vocabulary import END, PAD, START, UNKNOWN, Vocabulary


class Rules:
    def __init__(self, vocabulary: Vocabulary, max_words: int) -> None:
        self.max_words = max_words
        self._dangles = np.zeros(len(vocabulary), bool)
        if is_english(vocabulary.words):
            self._dangles[vocabulary.encode(DANGLING)] = True

    def apply(self, scores: Floats, written: Array) -> None:
        """Rules out next words in `scores` (..., vocabulary), after `written` (..., words)."""
        length, ending = written.shape[-1], scores[..., END].copy()
        scores[..., [PAD, START, UNKNOWN]] = -np.inf
        if length == 0:
            scores[..., END] = -np.inf
            return
        last = written[..., -1:]
        # Neither the same word twice running, nor any three words twice.
        again = (written[..., :-2] == written[..., -2:-1]) & (written[..., 1:-1] == last)
        banned = np.concatenate([last, np.where(again, written[..., 2:], PAD)], -1)
        np.put_along_axis(scores, banned, -np.inf, -1)
        if length == self.max_words - 1:
            scores[..., self._dangles] = -np.inf
        if length == self.max_words:
            scores[...] = -np.inf
            scores[..., END] = ending
        else:
            scores[..., END] = np.where(self._dangles[last[..., 0]], -np.inf, ending)
        pad_ended(scores, written)


def pad_ended(scores: Floats, written: Array) -> None:
    """A sentence that has ended goes on as padding, at no cost."""
    ended = np.isin(written[..., -1:], (END, PAD)).any(-1)
    scores[ended] = -np.inf
    scores[ended, PAD] = 0
