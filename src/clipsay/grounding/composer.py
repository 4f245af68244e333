"""Writes many sentences from a clip's grounded words, and picks one."""

import numpy as np

from clipsay.decoding.rules import Rules
from clipsay.decoding.sampling import Sample, sample
from clipsay.grounding.grounder import Grounder, Sight
from clipsay.grounding.ranking import best
from clipsay.grounding.shortlist import in_style, shortlist
from clipsay.runtime.config import GroundedSettings, ModelConfig
from clipsay.runtime.protocol import Network
from clipsay.text.vocabulary import UNKNOWN, Vocabulary

_TEMPERATURES = 0.5, 1.0
_MOST_LIFT, _SURE_SHARE = 4, 0.1


class Composer:
    def __init__(self, config: ModelConfig, grounder: Grounder, network: Network) -> None:
        assert isinstance(config.network, GroundedSettings)
        self._settings, self._max_words = config.network, config.search.max_words
        self._grounder, self._concepts, self._network = grounder, grounder.senses.concepts, network
        self._vocabulary = Vocabulary(config.words)

    def compose(self, sight: Sight, brief: bool) -> list[str]:
        chosen = best(self.candidates(sight, brief), sight, self._grounder, brief)
        return self._vocabulary.decode(chosen.words)

    def candidates(self, sight: Sight, brief: bool) -> list[Sample]:
        """The first half as the decoder would write, the rest leaning to what sets it apart."""
        concepts, half = self._concepts, (self._settings.candidates + 1) // 2
        listed = shortlist(concepts, sight.shares, self._settings.shortlist)
        words = self._vocabulary.decode(listed["words"][UNKNOWN + 1 :])
        rules = Rules(Vocabulary(words), self._max_words)

        lift = np.log(sight.shares / concepts.prior).clip(0, _MOST_LIFT)
        telling = lift * (sight.shares / _SURE_SHARE).clip(max=1) * (concepts.kinds > 0)
        leaning = np.concatenate([np.zeros(half), np.linspace(0.3, 1, half)], dtype=np.float32)
        favour = leaning[:, None] * telling[concepts.of_word[listed["words"]]]
        favour[:, : UNKNOWN + 1] = 0
        temperatures = np.concatenate(
            [np.linspace(*_TEMPERATURES, half), np.full(half, 0.6)], dtype=np.float32
        )
        drawn = sample(self._network, in_style(listed, brief), rules, temperatures, favour)
        return [Sample(listed["words"][places].tolist(), scores) for places, scores in drawn]
