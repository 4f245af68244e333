"""A beam search for the sentence that is well made, likely, and picks out the clip."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from clipsay.arrays import Array, Arrays, Floats
from clipsay.models.beam import Network
from clipsay.models.config import ModelConfig
from clipsay.models.grounded.grounder import Grounder, Sight
from clipsay.models.grounded.guide import BRIEF, SPECIFIC, Guide
from clipsay.models.grounded.settings import GroundedSettings
from clipsay.models.grounded.shortlist import MARKS, in_style, shortlist
from clipsay.models.rules import Rules
from clipsay.text.grammar import Parse, after, beginning, is_whole
from clipsay.text.vocabulary import END, START, Vocabulary

_TRIED, _WEIGHED = 20, 3  # Next words for each place in the beam: for grammar, then for usage.
# The search ends when sentences of this many words are all this many nats behind a finished one.
_LONG, _HOPELESS = 10, 4


class Composer:
    def __init__(
        self, config: ModelConfig, grounder: Grounder, network: Network, beam: int | None = None
    ) -> None:
        assert isinstance(config.network, GroundedSettings)
        self._listed, self._max_words = config.network.shortlist, config.search.max_words
        self._grounder, self._network, self._beam = grounder, network, beam or config.search.beam
        self._vocabulary = Vocabulary(config.words)

    def compose(self, sight: Sight, brief: bool) -> list[str]:
        """A narrow beam may find no way to finish a sentence; it then goes without the grammar."""
        listed = shortlist(self._grounder.senses.concepts, sight, self._listed)
        words, roles = listed["words"], self._grounder.usage.roles
        guide = Guide(self._grounder, sight, words, BRIEF if brief else SPECIFIC)
        rules = Rules(Vocabulary(self._vocabulary.decode(words[MARKS:])), self._max_words)
        streams = {name: stream[None] for name, stream in in_style(listed, brief).items()}
        memory, state = self._network.encode(streams, np.ones((1, len(words)), bool))

        def search(roles: list[str]) -> list[tuple[float, list[int]]]:
            return list(_Search(self._network, memory, guide, rules, roles, self._beam).run(state))

        _, places = max(search([roles[word] for word in words if roles]) or search([]))
        return self._vocabulary.decode(words[places])


@dataclass(frozen=True)
class _Search:
    """Its words are places in one clip's shortlist."""

    network: Network
    memory: Arrays
    guide: Guide
    rules: Rules
    roles: list[str]  # Of each word, or none to go without the grammar.
    beam: int

    def run(self, state: Arrays) -> Iterator[tuple[float, list[int]]]:
        """Each sentence that it could finish, with its score."""
        written, totals, parses = np.array([[START]]), np.zeros(1, np.float32), [beginning()]
        progress, best = self.guide.start(), -np.inf
        while len(written):
            [likely], state = self.network.step(self.memory, state, written[None, :, -1])
            self.rules.apply(likely, said := written[:, 1:])
            earned, apt = self.guide.worth(progress)
            options = totals[:, None] + likely + earned
            scores = options + apt

            whole = [not self.roles or is_whole(parse) for parse in parses]
            [rows] = np.nonzero(np.isfinite(options[:, END]) & whole)
            ends = scores[rows, END] - self.guide.strangeness(said[rows], np.full(len(rows), END))
            yield from zip(ends.tolist(), said[rows].tolist(), strict=True)
            best, options[:, END] = ends.max(initial=best), -np.inf

            # A beginning gets only its share of its aptness. Else the most telling noun would be
            # made the subject, whatever its part: "a refrigerator is preparing food".
            hopes = options + apt * written.shape[1] / self.rules.max_words
            rows, words = self._allowed(hopes, parses)
            strange = self.guide.strangeness(said[rows], words)
            is_hopeful = scores[rows, words] - strange > best - _HOPELESS
            if written.shape[1] >= _LONG and not is_hopeful.any():
                return

            kept = np.argsort(strange - hopes[rows, words], kind="stable")[: self.beam]
            rows, words = rows[kept], words[kept]
            written, totals = np.column_stack([written[rows], words]), options[rows, words]
            progress = self.guide.after(progress, rows, words)
            state = {name: value[:, rows] for name, value in state.items()}
            parses = list(map(self._parse, (parses[row] for row in rows), words))

    def _allowed(self, hopes: Floats, parses: list[Parse]) -> Array:
        """The rows and the words of the best next words that the grammar allows."""
        flat, count = hopes.ravel(), min(_TRIED * self.beam, hopes.size)
        tried = np.argpartition(-flat, count - 1)[:count]
        tried = tried[np.argsort(-flat[tried], kind="stable")]
        steps = (divmod(cell, hopes.shape[1]) for cell in tried[np.isfinite(flat[tried])].tolist())
        allowed = ((row, word) for row, word in steps if self._parse(parses[row], word))
        return np.array([*islice(allowed, _WEIGHED * self.beam)], int).reshape(-1, 2).T

    def _parse(self, parse: Parse, word: int) -> Parse:
        return after(parse, self.roles[word]) if self.roles else parse
