"""From a clip's streams to how likely each concept is to be mentioned, and to be true."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from clipsay.arrays import Array, Floats, sigmoid, unit
from clipsay.errors import ModelError
from clipsay.models.grounded.blanks import NOT_BLANK, BlankDetector, odds_on_blank
from clipsay.models.grounded.concepts import KINDS, Concepts, WordConcepts, find_hyponyms, sum_over
from clipsay.models.grounded.evidence import TOPIC, VISUAL, EvidenceExtractor, Neighbours
from clipsay.models.grounded.ngrams import WordUsage
from clipsay.text.tagging import ContentWord

# A caption should say what sets the clip apart: so less of its whole topic, and more of its frames.
_TOPIC_WEIGHT, _QUERY_WEIGHT, _VISUAL_WEIGHT = -0.7, 1.3, 0.025
_SMOOTHING = 0.04  # A small word's squared length, so that an empty sentence has no similarity.


@dataclass(frozen=True)
class Mlp:
    """One hidden layer. Its weights are arrays, or tensors in training: the operators suit both."""

    inner: Any  # (inputs, hidden)
    inner_bias: Any
    outer: Any  # (hidden,)
    outer_bias: Any

    def __call__(self, inputs: Any) -> Any:
        """Log-odds."""
        return (inputs @ self.inner + self.inner_bias).clip(min=0) @ self.outer + self.outer_bias


@dataclass(frozen=True)
class SentenceEmbedding:
    """A sentence encoder, distilled so that a sentence's vector is the sum of its concepts'.

    A search can then afford the embedding that each possible next word would lead to.
    """

    concepts: Floats  # (concepts, embedding)
    from_query: Floats  # (width, embedding): maps a clip's query to the sentences that match it.

    def relevance(self, shares: Floats, topic: Floats, query: Floats, visual: Floats) -> Floats:
        """Each concept's dot product with the embedding that the clip's caption should have."""
        expected, generic = unit(np.array([shares, topic]) @ self.concepts)
        seen = unit(query @ self.from_query)
        target = unit(expected + _TOPIC_WEIGHT * generic + _QUERY_WEIGHT * seen)
        return self.concepts @ target + _VISUAL_WEIGHT * visual


def similarity(relevance: Array, squared_norm: Array) -> Array:
    """About the cosine of sentence and clip, from its concepts' summed relevance and embeddings."""
    cosine: Array = relevance / np.sqrt(squared_norm + _SMOOTHING)
    return cosine


@dataclass(frozen=True)
class ConceptScores:
    """Of one clip."""

    neighbours: Neighbours  # Of the frames that are not blank.
    frame_indices: Array  # Which of the clip's frames those are.
    blank: int  # The kind of a clip that is blank throughout, or NOT_BLANK.
    evidence: Floats  # (concepts, inputs)
    shares: Floats  # (concepts,): as predicted.
    relevance: Floats  # (concepts,): as in `SentenceEmbedding`.


@dataclass(frozen=True)
class Grounder:
    """All of a grounded model but its decoder."""

    streams: tuple[str, ...]
    extractor: EvidenceExtractor
    sentence_embedding: SentenceEmbedding
    blanks: BlankDetector
    usage: WordUsage
    mention: Mlp  # From a concept's evidence to the log-odds of a mention, less the log prior.
    support: Mlp  # From `support_inputs` to the log-odds that a word is true.
    text_projection: Floats  # An affine map from the last backbone's word vectors to concepts'.

    @property
    def concepts(self) -> Concepts:
        return self.extractor.concepts

    def embed(self, streams: dict[str, Floats]) -> Floats:
        return self.extractor.space.embed([streams[name] for name in self.streams])

    def score_clip(self, streams: dict[str, Floats], left_out: Sequence[int] = ()) -> ConceptScores:
        """`left_out` is for training, as in `Memory`."""
        frames = self.embed(streams)
        blanks = self.blanks.kind(frames)
        [kept] = np.nonzero((blanks == NOT_BLANK) | (blanks != NOT_BLANK).all())
        scores = self.score_frames(frames[kept], left_out)
        return replace(scores, frame_indices=kept, blank=int(blanks[kept[0]]))

    def score_frames(self, frames: Floats, left_out: Sequence[int]) -> ConceptScores:
        """`frames` are embedded, and none is blank."""
        neighbours = self.extractor.neighbours(frames, left_out)
        evidence = self.extractor.evidence(neighbours)
        shares = sigmoid(self.mention(evidence) + np.log(self.concepts.prior))
        if not left_out:
            shares = self.extractor.blend_with_duplicate(frames, shares)
        visual = evidence[:, VISUAL] * self.concepts.idf
        topic, query = neighbours.shares[TOPIC], self.extractor.query(frames)
        relevance = self.sentence_embedding.relevance(shares, topic, query, visual)
        indices = np.arange(len(frames))
        return ConceptScores(neighbours, indices, NOT_BLANK, evidence, shares, relevance)

    def look_up(
        self, words: Sequence[ContentWord], encode_text: Callable[[list[str]], Floats]
    ) -> WordConcepts:
        """`encode_text` is the last backbone's text encoder, and is given only unknown words."""
        concepts, known = self.concepts, self.concepts.ids
        ids = np.array([known.get(w.lemma, known.get(w.text.lower(), -1)) for w in words])
        rows, unknown = concepts.rows(ids), ids < 0
        if new := [word for word, is_new in zip(words, unknown, strict=True) if is_new]:
            rows.vectors[unknown] = self.project_text(encode_text([w.text.lower() for w in new]))
            rows.kinds[unknown] = [KINDS.index(word.kind) for word in new]
            rows.confusables[unknown] = concepts.confusables_of_unknown(rows.vectors[unknown])
            lemmas = [word.lemma for word in new]
            rows.hyponyms[unknown] = find_hyponyms(lemmas, rows.kinds[unknown], concepts)
        return replace(rows, lemmas=[word.lemma for word in words])

    def project_text(self, vectors: Floats) -> Floats:
        linear, offset = self.text_projection[:-1], self.text_projection[-1]
        return self.extractor.space.normalise(vectors @ linear + offset)

    def check_words(self, clip: ConceptScores, words: WordConcepts) -> tuple[Floats, Array]:
        """Each word's log-odds of being shown, and the frame that shows it best."""
        by_frame = self.extractor.frame_similarity(clip.neighbours.frames, words.vectors)
        frames = clip.frame_indices[by_frame.argmax(0)]
        if clip.blank != NOT_BLANK:
            return odds_on_blank(clip.blank, words.lemmas), frames
        return self.support(self.support_inputs(clip, words)), frames

    def support_inputs(self, clip: ConceptScores, words: WordConcepts) -> Floats:
        """Each word's evidence, its likeliest confusable's, and the shares of related concepts."""
        evidence, prior = clip.evidence[words.ids], self.concepts.prior
        if (unknown := words.ids < 0).any():
            evidence[unknown] = self.extractor.evidence_of_unknown(clip.neighbours, words, unknown)
        own, others = self.mention(evidence), self.mention(clip.evidence[words.confusables])
        likeliest = words.confusables[np.arange(len(others)), others.argmax(1)]
        own_prior = unknown * prior.min()  # An unknown word is missing from its own hyponyms.
        totals = [
            sum_over(clip.shares, words.hyponyms) + own_prior * np.exp(own),
            sum_over(clip.shares, words.confusables),
            sum_over(prior, words.hyponyms) + own_prior,
            sum_over(prior, words.confusables),
        ]
        odds = own, others.max(1), others.mean(1)
        return np.column_stack([evidence, clip.evidence[likeliest], *odds, *np.log(totals)])


# In grounder.safetensors, an array's key is the path of fields that leads to it, and tuples of
# strings are metadata. The format fixes these fields' keys; the others' are their own names.
_KEYS = {
    "extractor": "senses",
    "confusables": "rivals",
    "hyponyms": "implying",
    "text_memory": "described",
    "video_memory": "watched",
    "inverse_gram": "inverse",
    "query_scale": "emphasis",
    "sentence_embedding": "gist",
    "from_query": "views",
    "skeleton": "bones",
    "text_projection": "bridge",
}
_HALF_PRECISION_ABOVE = 100_000  # Numbers in an array. Small arrays cost nothing to keep whole.


def serialise(grounder: Grounder) -> bytes:
    arrays, names = {}, {}

    def walk(value: Any, key: str) -> None:
        if is_dataclass(value):
            for field in fields(value):
                walk(getattr(value, field.name), _key(key, field.name))
        elif isinstance(value, tuple):
            names[key] = value
        elif value.dtype.kind == "f":
            kind = np.float16 if value.size > _HALF_PRECISION_ABOVE else np.float32
            arrays[key] = np.array(value, kind, order="C")
        else:
            is_small = np.abs(value).max(initial=0) < 2**15
            arrays[key] = np.array(value, np.int16 if is_small else np.int32, order="C")

    walk(grounder, "grounder")
    return save(arrays, {"names": json.dumps(names)})


def load_grounder(path: Path) -> Grounder:
    try:
        with safe_open(path, "np") as file:
            names = json.loads(file.metadata()["names"])

            def build(kind: Any, key: str) -> Any:
                if isinstance(kind, type) and is_dataclass(kind):
                    return kind(*(build(f.type, _key(key, f.name)) for f in fields(kind)))
                if key in names:
                    return tuple(names[key])
                array = file.get_tensor(key)
                return array.astype(np.float32 if array.dtype.kind == "f" else np.intp, copy=False)

            grounder: Grounder = build(Grounder, "grounder")
            return grounder
    except (OSError, SafetensorError, KeyError) as error:
        raise ModelError(f"{path}: cannot be read: {error}") from error


def _key(parent: str, field: str) -> str:
    return f"{parent}.{_KEYS.get(field, field)}"
