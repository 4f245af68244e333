"""What a sentence earns, by the captions that people gave its clip."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from clipsay.arrays import Array, Arrays
from clipsay.metrics.cider import Cider
from clipsay.metrics.ngrams import References, Sentences
from clipsay.models.grounded.gist import aptness
from clipsay.models.grounded.grounder import Grounder
from clipsay.models.grounded.shortlist import CUES, MARKS
from clipsay.models.grounded.training.corpus import Numbered, clip_shares, mentions

_LONG = 13  # Words. Up to here, a specific sentence gains by making room for more.
_WORTH = {  # Specific, then brief.
    "cider": (1, 1),
    "aptness": (3.5, 0.3),
    "confirmed": (1.5, 0),  # How much it tells that people said too.
    "unconfirmed": (-0.05, 0),  # How many of its content words nobody said.
    "length": (0.07, 0),
    "echo": (-2, -1),
    "strangeness": (-0.22, -0.03),
    "grammatical": (0.6, 0.2),
}


class Rewards:
    def __init__(self, clips: Sequence[Sequence[Numbered]], grounder: Grounder) -> None:
        self._clips, self._grounder = clips, grounder

    def __call__(self, streams: Arrays, places: Array) -> Array:
        """`places` (clips, sentences, words) are in each clip's shortlist. Gives the first two."""
        rows = np.arange(len(places)).repeat(places.shape[1])
        each = {name: stream[rows] for name, stream in streams.items()}
        measures = self._measures(each, places.reshape(len(rows), -1))
        styles = each["brief"][:, 0]
        earned = [measures[name] * np.take(worth, styles) for name, worth in _WORTH.items()]
        return np.reshape(np.sum(earned, 0), places.shape[:2])

    def _measures(self, streams: Arrays, places: Array) -> dict[str, Array]:
        concepts, usage = self._grounder.senses.concepts, self._grounder.usage
        clips, written = streams["clip"][:, 0], np.take_along_axis(streams["words"], places, 1)
        sentences = [row[row >= MARKS].tolist() for row in written]
        mentioned = mentions(sentences, concepts)
        used = np.unique(mentioned.indices)
        said, shares = (rows[:, used].toarray() for rows in (mentioned, self._shares[clips]))
        content = said * (concepts.kinds[used] > 0)
        pulls, (rows, at) = np.zeros_like(said), np.nonzero(written >= MARKS)
        columns = np.searchsorted(used, concepts.of_word[written[rows, at]])
        pulls[rows, columns] = streams["cues"][rows, places[rows, at], CUES.index("pull")]
        meanings = said @ self._grounder.gist.concepts[used]
        repeats = np.bincount(rows, concepts.kinds[used][columns] > 0, len(said)) - content.sum(1)
        return {
            "cider": self._cider.statistics(Sentences(list(map(_line, sentences))), clips) / 100,
            "aptness": aptness(pulls.sum(1), np.square(meanings).sum(1)),
            "confirmed": (content * np.sqrt(shares)) @ concepts.rarity[used],
            "unconfirmed": (content * (shares == 0)).sum(1),
            "length": np.minimum(list(map(len, sentences)), _LONG),
            "echo": (said @ np.triu(concepts.echoes(used), 1) * said).sum(1) + repeats / 4,
            "strangeness": usage.strangeness(written),
            "grammatical": np.array(list(map(usage.is_grammatical, sentences))),
        }

    @cached_property
    def _shares(self) -> csr_array:
        return clip_shares(self._clips, self._grounder.senses.concepts)

    @cached_property
    def _cider(self) -> Cider:
        return Cider(References([list(map(_line, clip)) for clip in self._clips]))


def _line(sentence: Numbered) -> str:
    return " ".join(map(str, sentence))
