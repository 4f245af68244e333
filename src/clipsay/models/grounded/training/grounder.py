"""A whole grounder: fitted from nothing, or fine-tuned from another."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from clipsay.arrays import Array, Floats, unit
from clipsay.backbones.texts import text_vectors
from clipsay.features.extractor import Extractor
from clipsay.models.grounded.blanks import fit_blank_detector
from clipsay.models.grounded.concepts import Concepts, find_hyponyms
from clipsay.models.grounded.evidence import JointSpace
from clipsay.models.grounded.grounder import ConceptScores, Grounder, Mlp
from clipsay.models.grounded.training.classifiers import fit_mention, fit_support
from clipsay.models.grounded.training.corpus import Corpus, Tokens, clip_shares, fit_usage, mentions
from clipsay.models.grounded.training.embeddings import (
    TeacherVectors,
    affine_map,
    build_memory,
    extend_sentence_embedding,
    fit_extractor,
    fit_sentence_embedding,
    join_memories,
    tf_idf,
)
from clipsay.text.vectors import embed
from clipsay.video import sample_arrays

_MOST_DISTILLED = 9000  # Captions that the text encoders are given, two from each clip.


def fit_grounder(corpus: Corpus, backbones: Extractor, random: np.random.Generator) -> Grounder:
    recipe = backbones.recipe
    names = tuple(recipe.streams)

    def embed_texts(texts: Sequence[str]) -> Floats:
        towers = (stream.backbone.name for stream in recipe.streams.values())
        return np.hstack([text_vectors(name, texts, backbones.engine) for name in towers])

    def embed_picture(picture: Array) -> Floats:
        streams = backbones(sample_arrays([picture], recipe.samplings)).streams
        return space.embed([streams[name][0] for name in names])

    joined = [np.hstack([unit(streams[name]) for name in names]) for streams in corpus.streams]
    widths = np.array([corpus.streams[0][name].shape[1] for name in names])
    space = JointSpace(widths, np.mean(joined, (0, 1)))
    frames = np.array(joined) - space.centre

    lemmas, encode = corpus.lemmas, corpus.vocabulary.encode
    shares = clip_shares(corpus.tokens, lemmas)
    sample = [sentence for clip in corpus.captions for sentence in clip[:2]][:_MOST_DISTILLED]
    texts, mentioned = list(map(" ".join, sample)), mentions(list(map(encode, sample)), lemmas)
    by_backbones, by_sentence_encoder = (
        TeacherVectors(teacher(lemmas.spellings), teacher(texts), mentioned)
        for teacher in (embed_texts, embed)
    )
    extractor = fit_extractor(space, frames, lemmas, shares, by_backbones)
    grounder = Grounder(
        names,
        extractor,
        fit_sentence_embedding(extractor, shares, by_sentence_encoder),
        fit_blank_detector(embed_picture, frames),
        fit_usage(corpus, lemmas.of_word),
        fit_mention(extractor, frames, shares, random),
        support=Mlp(*[np.zeros(0)] * 4),  # It is fitted last, on what the other parts give.
        text_projection=affine_map(space.parts(by_backbones.words)[-1], extractor.concepts.vectors),
    )

    def training() -> Iterator[tuple[ConceptScores, Sequence[Tokens]]]:
        for row, streams in enumerate(corpus.streams):
            yield grounder.score_clip(streams, left_out=[row]), corpus.tokens[row]

    scores = map(grounder.score_clip, corpus.validation_streams)
    captions = (list(map(encode, clip)) for clip in corpus.validation_captions)
    return fit_support(grounder, training(), zip(scores, captions, strict=True), random)


def finetune_grounder(parent: Grounder, corpus: Corpus, backbones: Extractor) -> Grounder:
    """Adds words and clips, and keeps the two networks. The vocabulary starts with the parent's."""
    old, concepts = parent.extractor, _extended_concepts(parent, corpus, backbones)
    shares, memory = clip_shares(corpus.tokens, concepts), old.text_memory
    rows = np.arange(len(memory.keys)).repeat(memory.concepts.shape[1])
    cells = memory.shares.ravel(), (rows, memory.concepts.ravel())
    old_shares = csr_array(cells, shape=(len(memory.keys), len(concepts.names)))
    centre = tf_idf(old_shares, concepts.idf).mean(0) @ concepts.vectors
    keys = old.space.normalise(tf_idf(shares, concepts.idf) @ concepts.vectors - centre)
    clips = old.space.normalise(np.array([parent.embed(each).mean(0) for each in corpus.streams]))
    text_memory = build_memory(keys, shares, old.video_memory.keys * old.query_scale)
    video_memory = build_memory(clips, shares[: len(clips)])
    extractor = replace(
        old,
        concepts=concepts,
        text_memory=join_memories(text_memory, old.text_memory),
        video_memory=join_memories(video_memory, old.video_memory),
    )
    return replace(
        parent,
        extractor=extractor,
        sentence_embedding=extend_sentence_embedding(parent.sentence_embedding, concepts),
        usage=fit_usage(corpus, concepts.of_word, parent.usage),
    )


def _extended_concepts(parent: Grounder, corpus: Corpus, backbones: Extractor) -> Concepts:
    old, lemmas = parent.concepts, corpus.lemmas
    of_new_word = lemmas.of_word[len(old.of_word) :]
    added = [n for n in dict.fromkeys(of_new_word) if lemmas.names[n] not in old.ids]
    names = (*old.names, *(lemmas.names[n] for n in added))
    ids = {name: index for index, name in enumerate(names)}
    vectors = old.vectors
    if added:
        backbone = backbones.recipe.streams[parent.streams[-1]].backbone.name
        encoded = text_vectors(backbone, [lemmas.spellings[n] for n in added], backbones.engine)
        vectors = np.vstack([vectors, parent.project_text(encoded)])
    mentioned = clip_shares(corpus.tokens, lemmas).sum(0)[added]
    clips = len(corpus.captions) + len(parent.extractor.text_memory.keys)
    extended = Concepts(
        names,
        np.concatenate([old.kinds, lemmas.kinds[added]]),
        np.concatenate([old.prior, (mentioned / clips).clip(old.prior.min())], dtype=np.float32),
        vectors,
        np.vstack([old.confusables, old.confusables_of_unknown(vectors[len(old.names) :])]),
        old.hyponyms,
        np.array([*old.of_word, *(ids[lemmas.names[n]] for n in of_new_word)]),
        np.concatenate([old.word_shares, lemmas.word_shares[len(old.of_word) :]]),
    )
    return replace(extended, hyponyms=find_hyponyms(names, extended.kinds, extended))
