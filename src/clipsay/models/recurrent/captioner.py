"""The papers' way of writing: the best sentence of a beam search, with no measure of support."""

from collections.abc import Sequence
from functools import cached_property, partial

from clipsay.arrays import stack_streams
from clipsay.backbones.graphs import Engine
from clipsay.features.extractor import Features
from clipsay.models.base import Captioner
from clipsay.models.beam import beam_search
from clipsay.models.config import Style
from clipsay.models.consensus import beam_of
from clipsay.models.folder import ModelFolder
from clipsay.models.graphs import GraphNetwork
from clipsay.models.rules import Rules
from clipsay.results import Caption, Word
from clipsay.text.sentences import is_english, sentence
from clipsay.text.tagging import content_words
from clipsay.text.vocabulary import Vocabulary


class RecurrentCaptioner(Captioner):
    def __init__(self, folder: ModelFolder, engine: Engine, beam: int | None) -> None:
        self._folder, self._engine, config = folder, engine, folder.config
        self._vocabulary, self._frames = Vocabulary(config.words), config.recipe.frames
        self._rules = Rules(self._vocabulary, config.search.max_words)
        self._beam = partial(beam_of, config.search, beam)

    def write(self, spans: Sequence[Features], style: Style) -> list[Caption]:
        return [self._caption(features, self._search(features)) for features in spans]

    @cached_property
    def _network(self) -> GraphNetwork:
        return GraphNetwork(self._folder, self._engine)

    def _search(self, features: Features) -> list[int]:
        streams, mask = stack_streams([features.streams], self._frames)
        return beam_search(self._network, streams, mask, self._rules, self._beam())[0]

    def _caption(self, features: Features, tokens: list[int]) -> Caption:
        english = is_english(self._vocabulary.words)
        text = sentence(self._vocabulary.decode(tokens), english)
        words = tuple(Word(word.text, None, None) for word in content_words(text) if english)
        return Caption(None, features.start, features.end, text, None, words)
