"""A clip's features to a sentence and its words."""

import numpy as np

from clipsay.captioning.results import Caption, Word
from clipsay.decoding.beam import beam_search
from clipsay.decoding.rules import Rules
from clipsay.features.extractor import Features
from clipsay.graphs import Engine
from clipsay.runtime.folder import ModelFolder
from clipsay.runtime.network import GraphNetwork
from clipsay.text.sentences import is_english, sentence
from clipsay.text.tagging import content_words
from clipsay.text.vocabulary import Vocabulary


class BeamWriter:
    """The papers' models: the best sentence of a beam search, with no measure of support."""

    def __init__(self, folder: ModelFolder, engine: Engine, beam: int | None = None) -> None:
        self._network = GraphNetwork(folder, engine)
        self._vocabulary = Vocabulary(folder.config.words)
        self._rules = Rules(self._vocabulary, folder.config.search.max_words)
        self._beam = beam or folder.config.search.beam

    def write(self, features: Features, brief: bool) -> Caption:
        streams = {name: stream[None] for name, stream in features.streams.items()}
        mask = np.ones(next(iter(streams.values())).shape[:2], bool)
        [tokens] = beam_search(self._network, streams, mask, self._rules, self._beam)
        english = is_english(self._vocabulary.words)
        text = sentence(self._vocabulary.decode(tokens), english)
        words = tuple(Word(word.text, None, None) for word in content_words(text) if english)
        return Caption(None, features.start, features.end, text, None, words)
