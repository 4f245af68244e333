"""Fine-tuning: a trained grounder gains new words and clips, and keeps its calibration."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from clipsay.backbones.texts import text_vectors
from clipsay.features.extractor import Extractor
from clipsay.models.grounded.concepts import Concepts
from clipsay.models.grounded.grounder import Grounder
from clipsay.models.grounded.kinship import implying
from clipsay.models.grounded.training.corpus import clip_shares
from clipsay.models.grounded.training.distilling import grown_gist, weighted
from clipsay.models.grounded.training.fitting import Evidence
from clipsay.models.grounded.training.parsing import fit_usage
from clipsay.models.grounded.training.remembering import joined, remember


def grow_grounder(parent: Grounder, evidence: Evidence, extractor: Extractor) -> Grounder:
    """The vocabulary of `evidence` starts with the parent's."""
    senses, concepts = parent.senses, _grown_concepts(parent, evidence, extractor)
    shares, old = clip_shares(evidence.numbered, concepts), senses.described
    rows = np.arange(len(old.keys)).repeat(old.concepts.shape[1])
    cells = old.shares.ravel(), (rows, old.concepts.ravel())
    known = csr_array(cells, shape=(len(old.keys), len(concepts.names)))
    centre = weighted(known, concepts.rarity).mean(0) @ concepts.vectors
    keys = senses.space.unit(weighted(shares, concepts.rarity) @ concepts.vectors - centre)
    clips = senses.space.unit(np.array([parent.place(each).mean(0) for each in evidence.streams]))
    described = remember(keys, shares, senses.watched.keys * senses.emphasis)
    grown = replace(
        senses,
        concepts=concepts,
        described=joined(described, old),
        watched=joined(remember(clips, shares[: len(clips)]), senses.watched),
    )
    text = evidence.vocabulary, evidence.lemmas.readings, evidence.numbered
    usage = fit_usage(*text, concepts.of_word, parent.usage)
    return replace(parent, senses=grown, gist=grown_gist(parent.gist, concepts), usage=usage)


def _grown_concepts(parent: Grounder, evidence: Evidence, extractor: Extractor) -> Concepts:
    old, lemmas = parent.senses.concepts, evidence.lemmas
    of_new_word = lemmas.of_word[len(old.of_word) :]
    added = [n for n in dict.fromkeys(of_new_word) if lemmas.names[n] not in old.numbers]
    names = (*old.names, *(lemmas.names[n] for n in added))
    numbers = {name: number for number, name in enumerate(names)}
    vectors = old.vectors
    if added:
        backbone = extractor.recipe.streams[parent.streams[-1]].backbone.name
        read = text_vectors(backbone, [lemmas.spellings[n] for n in added], extractor.engine)
        vectors = np.vstack([vectors, parent.vectors_of_new(read)])
    mentioned = clip_shares(evidence.numbered, lemmas).sum(0)[added]
    clips = len(evidence.captions) + len(parent.senses.described.keys)
    grown = Concepts(
        names,
        np.concatenate([old.kinds, lemmas.kinds[added]]),
        np.concatenate([old.prior, (mentioned / clips).clip(old.prior.min())], dtype=np.float32),
        vectors,
        np.vstack([old.rivals, old.rivals_of_new(vectors[len(old.names) :])]),
        old.implying,
        np.array([*old.of_word, *(numbers[lemmas.names[n]] for n in of_new_word)]),
        np.concatenate([old.word_shares, lemmas.word_shares[len(old.of_word) :]]),
    )
    return replace(grown, implying=implying(names, grown.kinds, grown))
