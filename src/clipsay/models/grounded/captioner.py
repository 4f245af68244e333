"""Writing and checking captions with a model that can measure its words' support."""

from collections.abc import Sequence
from contextlib import ContextDecorator
from functools import cached_property

import numpy as np
from threadpoolctl import ThreadpoolController

from clipsay.arrays import Floats, sigmoid
from clipsay.backbones.graphs import Engine
from clipsay.backbones.towers import TextTower
from clipsay.checking.claims import Claim, read_claim
from clipsay.checking.phrases import phrases_of
from clipsay.checking.verdicts import Checker, Verdict
from clipsay.features.extractor import Features
from clipsay.models.base import Captioner
from clipsay.models.config import Style
from clipsay.models.folder import ModelFolder
from clipsay.models.graphs import GraphNetwork
from clipsay.models.grounded.blanks import NONE, SENTENCES
from clipsay.models.grounded.composer import Composer
from clipsay.models.grounded.grounder import Grounder, Sight
from clipsay.models.grounded.hedging import hedged
from clipsay.models.grounded.packing import unpack
from clipsay.models.grounded.settings import GROUNDER
from clipsay.results import Caption
from clipsay.text.people import unjudging
from clipsay.text.sentences import is_english, sentence
from clipsay.text.tagging import content_words

# After each product, BLAS's other threads would spin for 0.1 s on the cores of the backbones.
_on_one_thread: ContextDecorator = ThreadpoolController().wrap(limits=1, user_api="blas")


class GroundedCaptioner(Captioner):
    """Also a `Checker`, which has learnt its captions' words."""

    def __init__(self, folder: ModelFolder, engine: Engine, beam: int | None) -> None:
        self._folder, self._engine, self._beam = folder, engine, beam
        self.recipe, self._english = folder.config.recipe, is_english(folder.config.words)

    @_on_one_thread
    def write(self, spans: Sequence[Features], style: Style) -> list[Caption]:
        return [self._write(features, style == "brief") for features in spans]

    @property
    def checker(self) -> Checker | None:
        return self if self._english else None

    def claim(self, text: str) -> Claim:
        return read_claim(text, self._grounder.senses.concepts.numbers)

    @_on_one_thread
    def check(self, features: Features, claims: Sequence[Claim]) -> list[Verdict]:
        sight = self._grounder.look(features.streams)
        return [self._judge(features, sight, claim) for claim in claims]

    @cached_property
    def _grounder(self) -> Grounder:
        return unpack(self._folder.path / GROUNDER)

    @cached_property
    def _composer(self) -> Composer:
        network = GraphNetwork(self._folder, self._engine)
        return Composer(self._folder.config, self._grounder, network, self._beam)

    @cached_property
    def _text_side(self) -> TextTower:
        stream = self._folder.config.recipe.streams[self._grounder.streams[-1]]
        return TextTower(stream.backbone.name, self._engine)

    def _write(self, features: Features, brief: bool) -> Caption:
        sight = self._grounder.look(features.streams)
        if not self._english:
            text = sentence(self._composer.compose(sight, brief), english=False)
            return Caption(None, features.start, features.end, text, None, ())
        text = SENTENCES[sight.blank] if sight.blank != NONE else self._sentence(sight, brief)
        verdict = self._judge(features, sight, Claim.of(text))
        return Caption(None, features.start, features.end, text, *verdict.supports())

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

    def _judge(self, features: Features, sight: Sight, claim: Claim) -> Verdict:
        if not claim.words:
            return Verdict([], *np.zeros((2, 0)))
        odds, frames = self._grounder.judge(sight, self._grounder.meanings(claim.words, self._read))
        part = (features.end - features.start) / self.recipe.frames
        return Verdict(
            phrases_of(*claim), odds, (features.start + (frames + 0.5) * part).astype(np.float32)
        )
