"""Writing and checking captions with a model that can measure its words' support."""

from collections.abc import Iterable, Sequence
from contextlib import ContextDecorator
from functools import cached_property

import numpy as np
from threadpoolctl import ThreadpoolController

from clipsay.captioning.results import Caption, Word
from clipsay.checking.claims import Claim, read_claim
from clipsay.datasets import Clip
from clipsay.errors import VideoError
from clipsay.features.backbones import TextTower
from clipsay.features.extractor import Features
from clipsay.features.pipeline import Pipeline, readable
from clipsay.graphs import Floats
from clipsay.grounding.blanks import NONE, SENTENCES
from clipsay.grounding.composer import Composer
from clipsay.grounding.grounder import Sight, caption_support
from clipsay.grounding.hedging import hedged
from clipsay.grounding.packing import unpack
from clipsay.grounding.perceptron import sigmoid
from clipsay.runtime.config import Style
from clipsay.runtime.folder import GROUNDER, ModelFolder
from clipsay.runtime.network import GraphNetwork
from clipsay.text.english import denied
from clipsay.text.people import unjudging
from clipsay.text.sentences import is_english, sentence
from clipsay.text.tagging import content_words

# After each product, BLAS's other threads would spin for 0.1 s on the cores of the backbones.
_on_one_thread: ContextDecorator = ThreadpoolController().wrap(limits=1, user_api="blas")


class GroundedWriter:
    def __init__(self, folder: ModelFolder, pipeline: Pipeline, beam: int | None) -> None:
        self._folder, self.pipeline, self._beam = folder, pipeline, beam
        self._engine = pipeline.extractor.engine
        self._grounder = unpack(folder.path / GROUNDER)
        self.english = is_english(folder.config.words)

    @_on_one_thread
    def write(self, spans: Sequence[Features], style: Style) -> list[Caption]:
        return [self._write(features, style == "brief") for features in spans]

    def _write(self, features: Features, brief: bool) -> Caption:
        sight = self._grounder.look(features.streams)
        if not self.english:
            text = sentence(self._composer.compose(sight, brief), english=False)
            return Caption(None, features.start, features.end, text, None, ())
        text = SENTENCES[sight.blank] if sight.blank != NONE else self._sentence(sight, brief)
        [caption] = self._judged([Claim(text, content_words(text))], [(features, sight)])
        return caption

    def claim(self, text: str) -> Claim:
        return read_claim(text, self._grounder.senses.concepts.numbers)

    @_on_one_thread
    def check(
        self,
        parts: Iterable[Features | VideoError],
        said: Sequence[Claim],
        clip: Clip | None = None,
    ) -> list[Caption]:
        """`parts` are a clip, or the shots of a long video. Each is looked at once."""
        seen = (
            (features, self._grounder.look(features.streams)) for features in map(readable, parts)
        )
        return self._judged(said, seen)

    @cached_property
    def _composer(self) -> Composer:
        network = GraphNetwork(self._folder, self._engine)
        return Composer(self._folder.config, self._grounder, network, self._beam)

    @cached_property
    def _text_side(self) -> TextTower:
        stream = self._folder.config.recipe.streams[self._grounder.streams[-1]]
        return TextTower(stream.backbone.name, self._engine)

    def _read(self, words: list[str]) -> Floats:
        return np.concatenate([self._text_side([word]) for word in words])

    def _sentence(self, sight: Sight, brief: bool) -> str:
        text = unjudging(" ".join(self._composer.compose(sight, brief)))
        if not brief and (words := content_words(text)):
            numbers = self._grounder.senses.concepts.numbers

            def share(lemma: str) -> float:
                return float(sight.shares[numbers[lemma]]) if lemma in numbers else 0

            odds, _ = self._grounder.judge(sight, self._grounder.meanings(words, self._read))
            text = hedged(text, words, sigmoid(odds).tolist(), share)
        return sentence(text.split())

    def _judged(
        self, said: Sequence[Claim], seen: Iterable[tuple[Features, Sight]]
    ) -> list[Caption]:
        words = [word for claim in said for word in claim.words]
        meanings = self._grounder.meanings(words, self._read) if words else None
        spans, all_odds, all_times = [], [], []
        for features, sight in seen:
            spans.append((features.start, features.end, features.warning))
            odds, frames = self._grounder.judge(sight, meanings) if meanings else np.zeros((2, 0))
            part = (features.end - features.start) / self._folder.config.recipe.frames
            all_odds.append(odds)
            all_times.append(features.start + (frames + 0.5) * part)
        (start, _, _), (_, end, warning) = spans[0], spans[-1]
        # A word need only be shown in one part, but each more part is one more chance of a fluke.
        odds = np.logaddexp.reduce(all_odds) - np.log(len(all_odds))
        times = np.array(all_times)[np.argmax(all_odds, 0), np.arange(len(words))]
        ends = np.cumsum([len(claim.words) for claim in said], dtype=int)
        return [
            Caption(None, start, end, claim.text, *_supports(claim, own, when), warning=warning)
            for claim, own, when in zip(
                said, np.split(odds, ends), np.split(times, ends), strict=False
            )
        ]


def _supports(claim: Claim, odds: Floats, times: Floats) -> tuple[float | None, tuple[Word, ...]]:
    """A caption's support, and its words'."""
    if not claim.words:
        return None, ()
    odds = np.where(denied(*claim), -odds, odds)
    found = zip(claim.words, sigmoid(odds).tolist(), times.tolist(), strict=True)
    words = tuple(Word(word.text, round(shown, 4), round(time, 3)) for word, shown, time in found)
    return round(caption_support(odds), 4), words
