"""Writes many sentences from a clip's grounded words, and picks one."""

import numpy as np

from clipsay.decoding.rules import Rules
from clipsay.decoding.sampling import Sample, sample
from clipsay.grounding.grounder import Grounder, Sight
from clipsay.grounding.ranking import ranked
from clipsay.grounding.shortlist import in_style, shortlist
from clipsay.runtime.config import GroundedSettings, ModelConfig
from clipsay.runtime.protocol import Network
from clipsay.text.english import is_fit
from clipsay.text.sentences import is_english
from clipsay.text.vocabulary import UNKNOWN, Vocabulary

_TEMPERATURES = 0.5, 1.0  # Of the unaided half.
_LEANINGS, _LEANING_TEMPERATURE = (0.2, 0.8), 0.55
_MOST_LIFT, _SURE_SHARE = 4, 0.1


class Composer:
    def __init__(self, config: ModelConfig, grounder: Grounder, network: Network) -> None:
        assert isinstance(config.network, GroundedSettings)
        self._settings, self._max_words = config.network, config.search.max_words
        self._grounder, self._concepts, self._network = grounder, grounder.senses.concepts, network
        self._vocabulary, self._english = Vocabulary(config.words), is_english(config.words)

    def compose(self, sight: Sight, brief: bool) -> list[str]:
        order = ranked(self.candidates(sight, brief), sight, self._grounder, brief)
        sentences = [self._vocabulary.decode(candidate.words) for candidate in order]
        fit = (words for words in sentences if self._english and is_fit(" ".join(words)))
        return next(fit, sentences[0])

    def candidates(self, sight: Sight, brief: bool) -> list[Sample]:
        """The first half as the decoder would write, the rest leaning to what sets it apart."""
        concepts, half = self._concepts, (self._settings.candidates + 1) // 2
        listed = shortlist(concepts, sight.shares, self._settings.shortlist)
        words = self._vocabulary.decode(listed["words"][UNKNOWN + 1 :])
        rules = Rules(Vocabulary(words), self._max_words)

        lift = np.log(sight.shares / concepts.prior).clip(0, _MOST_LIFT)
        telling = lift * (sight.shares / _SURE_SHARE).clip(max=1) * (concepts.kinds > 0)
        favour = np.zeros((2 * half, len(listed["words"])), np.float32)
        favour[half:] = np.outer(
            np.linspace(*_LEANINGS, half), telling[concepts.of_word[listed["words"]]]
        )
        favour[half:, : UNKNOWN + 1] = 0
        temperatures = np.full(2 * half, _LEANING_TEMPERATURE, np.float32)
        temperatures[:half] = np.linspace(*_TEMPERATURES, half)
        drawn = sample(self._network, in_style(listed, brief), rules, temperatures, favour)
        return [Sample(listed["words"][places].tolist(), scores) for places, scores in drawn]
