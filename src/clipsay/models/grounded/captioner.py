"""Writing and checking captions with a grounded model."""

from collections.abc import Sequence
from contextlib import ContextDecorator
from functools import cached_property

import numpy as np
from threadpoolctl import ThreadpoolController

from clipsay.arrays import Array, Floats, sigmoid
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
from clipsay.models.grounded.blanks import NOT_BLANK, SENTENCES
from clipsay.models.grounded.grounder import ConceptScores, Grounder, load_grounder
from clipsay.models.grounded.hedging import hedged
from clipsay.models.grounded.search import SentenceSearch
from clipsay.models.grounded.settings import GROUNDER
from clipsay.results import Caption
from clipsay.text.people import without_judgements
from clipsay.text.sentences import is_english, sentence
from clipsay.text.tagging import ContentWord, content_words

# After each product, BLAS's other threads would spin for 0.1 s on the cores of the backbones.
_on_one_thread: ContextDecorator = ThreadpoolController().wrap(limits=1, user_api="blas")


class GroundedCaptioner(Captioner):
    """If it writes English, it is also its own `Checker`."""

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
        return read_claim(text, self._grounder.concepts.ids)

    @_on_one_thread
    def check(self, features: Features, claims: Sequence[Claim]) -> list[Verdict]:
        clip = self._grounder.score_clip(features.streams)
        return [self._verdict(features, clip, claim) for claim in claims]

    def _write(self, features: Features, brief: bool) -> Caption:
        clip = self._grounder.score_clip(features.streams)
        if not self._english:
            text = sentence(self._search(clip, brief), english=False)
            return Caption(None, features.start, features.end, text, None, ())
        text = self._sentence(clip, brief) if clip.blank == NOT_BLANK else SENTENCES[clip.blank]
        verdict = self._verdict(features, clip, Claim.of(text))
        return Caption(None, features.start, features.end, text, *verdict.supports())

    def _sentence(self, clip: ConceptScores, brief: bool) -> str:
        text = without_judgements(" ".join(self._search(clip, brief)))
        if not brief and (words := content_words(text)):
            ids = self._grounder.concepts.ids

            def share(lemma: str) -> float:
                return float(clip.shares[ids[lemma]]) if lemma in ids else 0

            odds, _ = self._check_words(clip, words)
            text = hedged(text, words, sigmoid(odds).tolist(), share)
        return sentence(text.split())

    def _verdict(self, features: Features, clip: ConceptScores, claim: Claim) -> Verdict:
        if not claim.words:
            return Verdict([], *np.zeros((2, 0)))
        odds, frames = self._check_words(clip, claim.words)
        part = (features.end - features.start) / self.recipe.frames
        times = (features.start + (frames + 0.5) * part).astype(np.float32)
        return Verdict(phrases_of(*claim), odds, times)

    def _check_words(
        self, clip: ConceptScores, words: Sequence[ContentWord]
    ) -> tuple[Floats, Array]:
        return self._grounder.check_words(clip, self._grounder.look_up(words, self._encode_text))

    def _encode_text(self, words: list[str]) -> Floats:
        return np.concatenate([self._text_tower([word]) for word in words])

    @cached_property
    def _grounder(self) -> Grounder:
        return load_grounder(self._folder.path / GROUNDER)

    @cached_property
    def _search(self) -> SentenceSearch:
        network = GraphNetwork(self._folder, self._engine)
        return SentenceSearch(self._folder.config, self._grounder, network, self._beam)

    @cached_property
    def _text_tower(self) -> TextTower:
        stream = self.recipe.streams[self._grounder.streams[-1]]
        return TextTower(stream.backbone.name, self._engine)
