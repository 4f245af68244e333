"""A whole grounder, part by part."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from clipsay.features.extractor import Extractor
from clipsay.features.texts import text_vectors
from clipsay.geometry import unit
from clipsay.graphs import Array, Floats
from clipsay.grounding.grounder import Grounder, Sight
from clipsay.grounding.perceptron import Perceptron
from clipsay.grounding.phrases import Phrases
from clipsay.grounding.space import Space
from clipsay.runtime.protocol import Arrays
from clipsay.text.vocabulary import Vocabulary
from clipsay.training.grounded.blanking import fit_blanks
from clipsay.training.grounded.corpus import Lemmas, Numbered, Sentence, clip_shares, mentions
from clipsay.training.grounded.distilling import affine_map
from clipsay.training.grounded.remembering import fit_senses
from clipsay.training.grounded.supporting import fit_support
from clipsay.training.grounded.weighing import fit_mention
from clipsay.video import sample_arrays

_MOST_DISTILLED = 9000  # Captions that the backbones' text sides read, two from a clip.


@dataclass(frozen=True)
class Evidence:
    vocabulary: Vocabulary
    captions: Sequence[Sequence[Sentence]]  # By clip.
    streams: Sequence[Arrays]  # Of the first of those clips.
    validation_captions: Sequence[Sequence[Sentence]]
    validation_streams: Sequence[Arrays]

    def numbered(self, clips: Sequence[Sequence[Sentence]]) -> list[list[Numbered]]:
        return [[self.vocabulary.encode(sentence) for sentence in clip] for clip in clips]


def fit_grounder(evidence: Evidence, extractor: Extractor, random: np.random.Generator) -> Grounder:
    names = tuple(extractor.recipe.streams)
    backbones = [stream.backbone.name for stream in extractor.recipe.streams.values()]

    def read(texts: Sequence[str]) -> Floats:
        return np.hstack([text_vectors(name, texts, extractor.engine) for name in backbones])

    def watch(picture: Array) -> Floats:
        streams = extractor(sample_arrays([picture], extractor.recipe.samplings)).streams
        return space.place([streams[name][0] for name in names])

    joined = [np.hstack([unit(streams[name]) for name in names]) for streams in evidence.streams]
    widths = np.array([evidence.streams[0][name].shape[1] for name in names])
    space = Space(widths, np.mean(joined, (0, 1)))
    frames = np.array(joined) - space.centre

    lemmas = Lemmas.find([*chain.from_iterable(evidence.captions)], evidence.vocabulary)
    numbered = evidence.numbered(evidence.captions)
    shares = clip_shares(numbered, lemmas)
    sample = [sentence for clip in evidence.captions for sentence in clip[:2]][:_MOST_DISTILLED]
    texts, bags = list(map(" ".join, sample)), mentions(evidence.numbered([sample])[0], lemmas)
    senses = fit_senses(space, frames, lemmas, shares, (texts, bags), read)
    grounder = Grounder(
        names,
        senses,
        fit_blanks(watch, frames),
        Phrases(np.zeros(0, np.int32)).including(chain.from_iterable(numbered)),
        fit_mention(senses, frames, shares, random),
        support=Perceptron(*[np.zeros(0)] * 4),
        verdict=np.array([1, 0, 0], np.float32),
        bridge=affine_map(space.parts(read(lemmas.spellings))[-1], senses.concepts.vectors),
    )

    def training() -> Iterator[tuple[Sight, Sequence[Numbered]]]:
        for row, streams in enumerate(evidence.streams):
            yield grounder.look(streams, np.array([[row]])), numbered[row]

    sights = map(grounder.look, evidence.validation_streams)
    validation = zip(sights, evidence.numbered(evidence.validation_captions), strict=True)
    return fit_support(grounder, training(), validation, random)
