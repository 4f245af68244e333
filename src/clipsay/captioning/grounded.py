"""Writing and checking captions with a model that can measure its words' support."""

from collections.abc import Iterable, Sequence
from contextlib import ContextDecorator
from functools import cached_property

import numpy as np
from threadpoolctl import ThreadpoolController

from clipsay.captioning.claims import claims
from clipsay.captioning.results import Caption, Word
from clipsay.errors import VideoError
from clipsay.features.backbones import TextTower
from clipsay.features.extractor import Features
from clipsay.graphs import Engine, Floats
from clipsay.grounding.blanks import NONE, SENTENCES
from clipsay.grounding.composer import Composer
from clipsay.grounding.grounder import Sight
from clipsay.grounding.hedging import hedged
from clipsay.grounding.packing import unpack
from clipsay.grounding.perceptron import sigmoid
from clipsay.runtime.folder import GROUNDER, ModelFolder
from clipsay.runtime.network import GraphNetwork
from clipsay.text.english import denied
from clipsay.text.sentences import is_english, sentence
from clipsay.text.tagging import ContentWord, content_words

# After each product, BLAS's other threads would spin for 0.1 s on the cores of the backbones.
_on_one_thread: ContextDecorator = ThreadpoolController().wrap(limits=1, user_api="blas")


class GroundedWriter:
    def __init__(self, folder: ModelFolder, engine: Engine) -> None:
        self._folder, self._engine = folder, engine
        self._grounder = unpack(folder.path / GROUNDER)
        self.english = is_english(folder.config.words)

    @_on_one_thread
    def write(self, features: Features, brief: bool) -> Caption:
        sight = self._grounder.look(features.streams)
        if not self.english:
            text = sentence(self._composer.compose(sight, brief), english=False)
            return Caption(None, features.start, features.end, text, None, ())
        text = SENTENCES[sight.blank] if sight.blank != NONE else self._sentence(sight, brief)
        return self._judged(text, content_words(text), [(features, sight)])

    @_on_one_thread
    def check(self, parts: Iterable[Features | VideoError], text: str) -> Caption:
        """`parts` are a clip, or the shots of a long video. A bad caption reads none of them."""
        words = claims(text, self._grounder.senses.concepts.numbers)
        seen = (
            (features, self._grounder.look(features.streams)) for features in map(_readable, parts)
        )
        return self._judged(text, words, seen)

    @cached_property
    def _composer(self) -> Composer:
        network = GraphNetwork(self._folder, self._engine)
        return Composer(self._folder.config, self._grounder, network)

    @cached_property
    def _text_side(self) -> TextTower:
        stream = self._folder.config.recipe.streams[self._grounder.streams[-1]]
        return TextTower(stream.backbone.name, self._engine)

    def _read(self, words: list[str]) -> Floats:
        return np.concatenate([self._text_side([word]) for word in words])

    def _sentence(self, sight: Sight, brief: bool) -> str:
        text = " ".join(self._composer.compose(sight, brief))
        if not brief and (words := content_words(text)):
            numbers = self._grounder.senses.concepts.numbers

            def share(lemma: str) -> float:
                return float(sight.shares[numbers[lemma]]) if lemma in numbers else 0

            odds, _ = self._grounder.judge(sight, self._grounder.meanings(words, self._read))
            text = hedged(text, words, sigmoid(odds).tolist(), share)
        return sentence(text.split())

    def _judged(
        self, text: str, words: Sequence[ContentWord], seen: Iterable[tuple[Features, Sight]]
    ) -> Caption:
        meanings = self._grounder.meanings(words, self._read) if words else None
        spans, all_odds, all_times = [], [], []
        for features, sight in seen:
            spans.append((features.start, features.end, features.warning))
            if meanings:
                odds, frames = self._grounder.judge(sight, meanings)
                part = (features.end - features.start) / self._folder.config.recipe.frames
                all_odds.append(odds)
                all_times.append(features.start + (frames + 0.5) * part)
        (start, _, _), (_, end, warning) = spans[0], spans[-1]
        if not meanings:
            return Caption(None, start, end, text, None, (), warning=warning)
        # A word need only be shown in one part, but each more part is one more chance of a fluke.
        odds = np.logaddexp.reduce(all_odds) - np.log(len(all_odds))
        odds = np.where(denied(text, words), -odds, odds)
        times = np.array(all_times)[np.argmax(all_odds, 0), np.arange(len(words))]
        judged = tuple(
            Word(word.text, round(support, 4), round(time, 3))
            for word, support, time in zip(
                words, sigmoid(odds).tolist(), times.tolist(), strict=True
            )
        )
        support = round(self._grounder.caption_support(odds), 4)
        return Caption(None, start, end, text, support, judged, warning=warning)


def _readable(part: Features | VideoError) -> Features:
    if isinstance(part, VideoError):
        raise part
    return part
