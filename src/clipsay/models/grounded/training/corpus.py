"""Captions, with or without video, as words and concepts."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from clipsay.arrays import Array, Floats
from clipsay.models.grounded.concepts import KINDS, Concepts
from clipsay.text.sentences import is_english
from clipsay.text.tagging import content_words_of
from clipsay.text.vocabulary import Vocabulary

Sentence = Sequence[str]
Numbered = Sequence[int]
Readings = Mapping[str, Counter[tuple[str, str]]]  # How often a word has each lemma and kind.


@dataclass(frozen=True)
class Lemmas:
    """How a vocabulary's words group into concepts."""

    names: tuple[str, ...]
    spellings: tuple[str, ...]  # Each concept's commonest word.
    kinds: Array
    of_word: Array
    word_shares: Floats
    readings: Readings

    @classmethod
    def find(cls, sentences: Sequence[Sentence], vocabulary: Vocabulary) -> "Lemmas":
        """A word takes the lemma and kind that the tagger gives it most often."""
        counts = Counter(word for sentence in sentences for word in sentence)
        readings: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
        texts = Counter(map(" ".join, sentences if is_english(vocabulary.words) else ()))
        for words, times in zip(content_words_of([*texts]), texts.values(), strict=True):
            for found in words:
                readings[found.text][found.lemma, found.kind] += times

        numbers: dict[str, int] = {}
        firsts, of_word = [], np.zeros(len(vocabulary), int)
        uses = np.zeros(len(vocabulary), np.float32)
        for word, place in zip(vocabulary.words, vocabulary.encode(vocabulary.words), strict=True):
            is_content = 2 * readings[word].total() >= max(counts[word], 1)
            name, kind = readings[word].most_common(1)[0][0] if is_content else (word, "other")
            if name not in numbers:
                numbers[name] = len(numbers)
                firsts.append((word, KINDS.index(kind)))
            of_word[place], uses[place] = numbers[name], max(counts[word], 1)
        spellings, kinds = zip(*firsts, strict=True)
        shares = (uses / np.bincount(of_word, uses)[of_word]).astype(np.float32)
        return cls(tuple(numbers), spellings, np.array(kinds), of_word, shares, readings)


def mentions(sentences: Sequence[Numbered], lemmas: Lemmas | Concepts) -> csr_array:
    """(sentences, concepts): one where a sentence mentions a concept."""
    words = np.concatenate([np.array(sentence, int) for sentence in sentences])
    rows = np.repeat(np.arange(len(sentences)), list(map(len, sentences)))
    known = lemmas.word_shares[words] > 0
    cells = np.ones(known.sum(), np.float32), (rows[known], lemmas.of_word[words[known]])
    return csr_array(cells, shape=(len(sentences), len(lemmas.names))).minimum(1)


def clip_shares(clips: Sequence[Sequence[Numbered]], lemmas: Lemmas | Concepts) -> csr_array:
    """(clips, concepts): the share of a clip's captions that mention a concept."""
    sizes = np.array(list(map(len, clips)))
    rows = np.repeat(np.arange(len(clips)), sizes)
    means = csr_array(((1 / sizes[rows]).astype(np.float32), (rows, np.arange(len(rows)))))
    return means @ mentions([sentence for clip in clips for sentence in clip], lemmas)
