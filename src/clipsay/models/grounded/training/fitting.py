"""A whole grounder, part by part."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from clipsay.arrays import Array, Arrays, Floats, unit
from clipsay.backbones.texts import text_vectors
from clipsay.features.extractor import Extractor
from clipsay.models.grounded.grounder import Grounder, Sight
from clipsay.models.grounded.perceptron import Perceptron
from clipsay.models.grounded.space import Space
from clipsay.models.grounded.training.blanking import fit_blanks
from clipsay.models.grounded.training.corpus import (
    Lemmas,
    Numbered,
    Sentence,
    clip_shares,
    mentions,
)
from clipsay.models.grounded.training.distilling import Reading, affine_map, fit_gist
from clipsay.models.grounded.training.parsing import fit_usage
from clipsay.models.grounded.training.remembering import fit_senses
from clipsay.models.grounded.training.supporting import fit_support
from clipsay.models.grounded.training.weighing import fit_mention
from clipsay.text.vectors import embed
from clipsay.text.vocabulary import Vocabulary
from clipsay.video import sample_arrays

_MOST_DISTILLED = 9000  # Captions that the backbones' text sides read, two from a clip.


@dataclass(frozen=True)
class Evidence:
    vocabulary: Vocabulary
    captions: Sequence[Sequence[Sentence]]  # By clip.
    streams: Sequence[Arrays]  # Of the first of those clips.
    validation_captions: Sequence[Sequence[Sentence]]
    validation_streams: Sequence[Arrays]

    @cached_property
    def numbered(self) -> list[list[Numbered]]:
        return [list(map(self.vocabulary.encode, clip)) for clip in self.captions]

    @cached_property
    def lemmas(self) -> Lemmas:
        return Lemmas.find([*chain.from_iterable(self.captions)], self.vocabulary)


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

    lemmas, numbered, encode = evidence.lemmas, evidence.numbered, evidence.vocabulary.encode
    shares = clip_shares(numbered, lemmas)
    sample = [sentence for clip in evidence.captions for sentence in clip[:2]][:_MOST_DISTILLED]
    texts, bags = list(map(" ".join, sample)), mentions(list(map(encode, sample)), lemmas)
    by_backbones, by_encoder = (Reading(f(lemmas.spellings), f(texts), bags) for f in (read, embed))
    senses = fit_senses(space, frames, lemmas, shares, by_backbones)
    grounder = Grounder(
        names,
        senses,
        fit_gist(senses, shares, by_encoder),
        fit_blanks(watch, frames),
        fit_usage(evidence.vocabulary, lemmas.readings, numbered, lemmas.of_word),
        fit_mention(senses, frames, shares, random),
        support=Perceptron(*[np.zeros(0)] * 4),
        bridge=affine_map(space.parts(by_backbones.words)[-1], senses.concepts.vectors),
    )

    def training() -> Iterator[tuple[Sight, Sequence[Numbered]]]:
        for row, streams in enumerate(evidence.streams):
            yield grounder.look(streams, [row]), numbered[row]

    sights = map(grounder.look, evidence.validation_streams)
    said = (list(map(encode, clip)) for clip in evidence.validation_captions)
    return fit_support(grounder, training(), zip(sights, said, strict=True), random)
