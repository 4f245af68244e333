"""What a clip makes a sentence worth, beside the decoder's own liking for it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clipsay.arrays import Array, Floats
from clipsay.models.grounded.gist import aptness
from clipsay.models.grounded.grounder import Grounder, Sight

_ECHO, _REPEAT = 6, 10


class Style(NamedTuple):
    """What each measure of a sentence is worth, in nats."""

    aptness: float  # How well it picks out the clip.
    coverage: float  # How much it says of what most people would.
    length: float  # For each word, against the decoder's liking for few.
    strangeness: float  # For each run of words that nobody wrote, against it.


SPECIFIC = Style(aptness=65, coverage=8, length=1.2, strangeness=6)
BRIEF = Style(aptness=12, coverage=2, length=0.1, strangeness=1.5)


@dataclass(frozen=True)
class Progress:
    """What some sentences' concepts add up to so far. Each field has a row for each sentence."""

    pull: Floats
    squared_length: Floats
    overlaps: Floats  # (sentences, listed): their sum's product with each listed word.
    costs: Floats  # (sentences, listed): of saying each listed word next.
    fresh: Array  # (sentences, listed): whether its concept is still unsaid.


class Guide:
    """Words are places in the clip's shortlist."""

    def __init__(self, grounder: Grounder, sight: Sight, words: Array, style: Style) -> None:
        concepts, self._style = grounder.senses.concepts, style
        self._usage, self._words = grounder.usage, words
        meant, is_word = concepts.of_word[words], concepts.word_shares[words] > 0
        self._vectors = grounder.gist.concepts[meant] * is_word[:, None]
        self._squares = np.square(self._vectors).sum(1)
        self._pulls = sight.pulls[meant] * is_word
        self._same = meant[:, None] == meant
        is_content = is_word & (concepts.kinds[meant] > 0)
        repeats = _ECHO * concepts.echoes(meant) + _REPEAT * self._same
        self._repeats = repeats * np.outer(is_content, is_content)
        agreed = sight.shares**2 * concepts.rarity * (concepts.kinds > 0)
        self._gains = style.coverage * is_content * agreed[meant] / max(agreed.sum(), 1e-9)

    def start(self) -> Progress:
        nothing = np.zeros((1, len(self._pulls)), np.float32)
        return Progress(nothing[:, 0], nothing[:, 0], nothing, nothing, nothing == 0)

    def worth(self, so_far: Progress) -> tuple[Floats, Array]:
        """For each next word, (sentences, listed): what it earns, and the sentence's aptness."""
        earned = self._style.length + self._gains * so_far.fresh - so_far.costs
        return earned, self._style.aptness * aptness(*self._sums(so_far))

    def strangeness(self, said: Array, words: Array) -> Floats:
        """What it costs the sentences `said`, each with one of `words` more."""
        longer = self._words[np.column_stack([said, words])]
        return self._style.strangeness * self._usage.strangeness(longer)

    def after(self, so_far: Progress, rows: Array, words: Array) -> Progress:
        """The sentences in `rows`, each with one of `words` more."""
        pull, squared_length = (sums[rows, words] for sums in self._sums(so_far))
        added = so_far.fresh[rows, words, None] * self._vectors[words] @ self._vectors.T
        costs = so_far.costs[rows] + self._repeats[words]
        fresh = so_far.fresh[rows] & ~self._same[words]
        return Progress(pull, squared_length, so_far.overlaps[rows] + added, costs, fresh)

    def _sums(self, so_far: Progress) -> tuple[Floats, Floats]:
        longer = (2 * so_far.overlaps + self._squares) * so_far.fresh
        pull = so_far.pull[:, None] + self._pulls * so_far.fresh
        return pull, so_far.squared_length[:, None] + longer
