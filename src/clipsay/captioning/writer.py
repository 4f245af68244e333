"""A clip's features to a sentence and its words."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from clipsay.captioning.results import Caption, Word
from clipsay.decoding.beam import beam_search
from clipsay.decoding.boundaries import Boundaries, find_boundaries
from clipsay.decoding.rules import Rules
from clipsay.features.extractor import Features
from clipsay.graphs import Engine
from clipsay.runtime.config import BoundarySettings, Style
from clipsay.runtime.folder import ModelFolder
from clipsay.runtime.network import GraphNetwork
from clipsay.runtime.padding import stack_streams
from clipsay.text.sentences import is_english, sentence
from clipsay.text.tagging import content_words
from clipsay.text.vocabulary import Vocabulary


class BeamWriter:
    """The papers' models: the best sentence of a beam search, with no measure of support."""

    def __init__(self, folder: ModelFolder, engine: Engine, beam: int | None = None) -> None:
        self._config = folder.config
        self._network = GraphNetwork(folder, engine)
        self._vocabulary = Vocabulary(folder.config.words)
        self._rules = Rules(self._vocabulary, folder.config.search.max_words)
        self._beam = beam or folder.config.search.beam

    def write(self, spans: Sequence[Features], style: Style) -> list[Caption]:
        return list(map(self._write, spans))

    def _write(self, features: Features) -> Caption:
        streams, mask = stack_streams([features.streams], self._config.recipe.frames)
        [tokens] = beam_search(self._network, streams, mask, self._rules, self._beam)
        english, spellings = is_english(self._vocabulary.words), self._vocabulary.decode(tokens)
        text = sentence(spellings, english)
        words = tuple(Word(word.text, None, None) for word in content_words(text) if english)
        caption = Caption(None, features.start, features.end, text, None, words)
        if not isinstance(self._config.network, BoundarySettings):
            return caption
        found = find_boundaries(self._network, streams, mask, tokens)
        return _divided(caption, found, spellings, frames=int(mask.sum()))


def _divided(caption: Caption, found: Boundaries, words: list[str], frames: int) -> Caption:
    if found.words is not None:
        spans = pairwise([0, *found.words, len(words)])
        caption = replace(caption, phrases=tuple(" ".join(words[a:b]) for a, b in spans))
    if found.frames is not None:
        caption = replace(caption, boundary_frames=tuple(found.frames))
        # Each frame stands for an equal part of the span, and a boundary is where that part begins.
        if part := (caption.end - caption.start) / frames:
            times = (round(caption.start + frame * part, 3) for frame in found.frames)
            caption = replace(caption, video_boundaries=tuple(times))
    return caption
