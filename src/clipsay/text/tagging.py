"""The objects, actions and attributes of a caption, from a small network distilled from spaCy."""

import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from clipsay.storage import file_digest
from clipsay.text.lexicon import Lexicon, Part

Kind = Literal["object", "action", "attribute"]

WEIGHTS = Path(__file__).with_name("tagger.safetensors")
TAGS = ("other", "noun", "noun+", "verb", "verb+", "adj")  # A plus marks an inflected form.
LAYERS = 3
WINDOW = 5

_BATCH = 64  # Texts.
_KINDS: dict[str, Kind] = {
    "noun": "object",
    "noun+": "object",
    "verb": "action",
    "verb+": "action",
    "adj": "attribute",
}
_INFLECTED: dict[str, Part] = {"noun+": "noun", "verb+": "verb"}
_MARKS = re.compile(r"['\u2019\u0300-\u036f]")
_LETTER = r"(?:[^\W_][\u0300-\u036f]*)"
_NOT = rf"n['\u2019]t(?!{_LETTER})"
_TOKEN = re.compile(
    rf"""(?P<stop>[.!?;:])
    | {_LETTER}+?(?={_NOT}) | {_NOT} | (?<=[^\W_])['\u2019](?:s|re|ve|ll|d|m)(?!{_LETTER})
    | {_LETTER}+(?:(?:-|(?<=\d)[.,/:](?=\d)){_LETTER}+)*""",
    re.VERBOSE | re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class ContentWord:
    text: str  # As it is spelt in the caption.
    lemma: str  # Its dictionary form, in lower case and without accents.
    kind: Kind  # Attributes are adjectives, colours and numbers.
    start: int  # `text` is `caption[start:end]`.
    end: int


def content_words(text: str) -> list[ContentWord]:
    """The content words of one or several sentences, in order."""
    [words] = content_words_of([text])
    return words


def content_words_of(texts: Sequence[str]) -> Iterator[list[ContentWord]]:
    """Those of each text in turn, which for many texts is quicker than a call each."""
    tagger = _tagger()
    for start in range(0, len(texts), _BATCH):
        batch = [list(_sentences(text)) for text in texts[start : start + _BATCH]]
        words = [[normalised(token[0]) for token in tokens] for tokens in chain(*batch)]
        tagged = zip(chain(*words), tagger.tags(words), strict=True)
        for text in batch:
            yield [
                ContentWord(token[0], tagger.lemma(word, tag), _KINDS[tag], *token.span())
                for token, (word, tag) in zip(chain(*text), tagged, strict=False)
                if tag in _KINDS
            ]


def sentences(text: str) -> list[str]:
    """Each sentence from its first word to its last."""
    return [text[tokens[0].start() : tokens[-1].end()] for tokens in _sentences(text)]


def in_dictionary(word: str) -> bool:
    """Whether a normalised word is a form of an English noun, verb or adjective."""
    return bool(_tagger().lexicon.readings(word))


def verb_lemma(word: str) -> str | None:
    """Of a word that can be an inflected verb, whatever it is in its sentence."""
    lexicon, plain = _tagger().lexicon, normalised(word)
    return lexicon.lemma(plain, "verb") if "verb+" in lexicon.readings(plain) else None


def signature() -> str:
    """Pins the tagger's weights."""
    return f"tagger:{file_digest(WEIGHTS)[:8]}"


@lru_cache(8192)
def normalised(word: str) -> str:
    """In lower case, without accents or apostrophes, so "Sautéed" and "sauteed" are one word."""
    return _MARKS.sub("", unicodedata.normalize("NFD", word.lower()))


def features(word: str, lexicon: Lexicon) -> list[str]:
    """What the network knows of a word. All but the first carry over to words it never saw."""
    shape = "digits" if word[0].isdigit() else "hyphen" if "-" in word else "letters"
    endings = [f"-{word[-length:]}" for length in (2, 3) if len(word) > length]
    return [word, f"<{shape}>", f"[{lexicon.readings(word)}]", *endings]


def _sentences(text: str) -> Iterator[list[re.Match[str]]]:
    sentence: list[re.Match[str]] = []
    for token in _TOKEN.finditer(text):
        if not token["stop"]:
            sentence.append(token)
        elif sentence:
            yield sentence
            sentence = []
    if sentence:
        yield sentence


class _Tagger:
    """Summed feature embeddings, then residual convolutions; tools/train_tagger.py trains it."""

    def __init__(self) -> None:
        with safe_open(WEIGHTS, "numpy") as file:
            tables = json.loads(file.metadata()["tables"])
            self._weights = {name: file.get_tensor(name).astype("f") for name in file.offset_keys()}
        self._rows = {feature: row for row, feature in enumerate(tables["features"])}
        lemmas = {part: frozenset(words.split()) for part, words in tables["lemmas"].items()}
        self.lexicon = Lexicon(lemmas, tables["irregular"])
        self.lemma = lru_cache(8192)(self._lemma)
        self._embedding = lru_cache(8192)(self._embed)

    def tags(self, sentences: Sequence[Sequence[str]]) -> list[str]:
        """Of every word. The sentences lie end to end, with zeros that no window reaches across."""
        margin, width = WINDOW // 2, self._weights["embedding"].shape[1]
        vectors = [self._embedding(word) for word in chain(*sentences)]
        hidden = np.array(vectors, "f").reshape(-1, width)
        gaps = np.arange(len(sentences)).repeat([len(words) for words in sentences]) + 1
        rows = np.arange(len(hidden)) + margin * gaps
        windows = rows[:, None] + np.arange(-margin, margin + 1)
        spaced = np.zeros((len(hidden) + margin * (len(sentences) + 1), width), "f")
        for layer in range(LAYERS):
            spaced[rows] = hidden
            context = spaced.take(windows, axis=0).reshape(-1, WINDOW * width)
            hidden += np.maximum(self._linear(f"layer{layer}", context), 0)
        return [TAGS[best] for best in self._linear("output", hidden).argmax(axis=1).tolist()]

    def _lemma(self, word: str, tag: str) -> str:
        return self.lexicon.lemma(word, _INFLECTED[tag]) if tag in _INFLECTED else word

    def _linear(self, name: str, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        outputs: NDArray[np.float32] = inputs @ self._weights[name] + self._weights[f"{name}.bias"]
        return outputs

    def _embed(self, word: str) -> NDArray[np.float32]:
        rows = [self._rows[name] for name in features(word, self.lexicon) if name in self._rows]
        total: NDArray[np.float32] = self._weights["embedding"][rows].sum(axis=0)
        return total


_tagger = cache(_Tagger)
