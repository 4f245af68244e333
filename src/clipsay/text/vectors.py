"""Unit vectors for words and sentences, from MiniLM or from a fastText file."""

import gzip
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from clipsay.arrays import unit
from clipsay.backbones import hub
from clipsay.backbones.graphs import Graph
from clipsay.errors import ModelError

Vectors = NDArray[np.float32]

MODEL = "Xenova/all-MiniLM-L6-v2"
WIDTH = 384

_FILES = ("onnx/model.onnx", "tokenizer.json")
_MOST_TOKENS = 256  # What the model was trained to read.
_BATCH_TOKENS = 512
_FASTTEXT_BINARY = (793712314).to_bytes(4, "little")


def embed(texts: Sequence[str]) -> Vectors:
    """One row for each text, which does not depend on the other texts."""
    vectors = np.empty((len(texts), WIDTH), np.float32)
    if not texts:
        return vectors
    tokenizer, graph = _minilm()
    tokens = [tokenizer.encode(text).ids for text in texts]
    for rows in _batches_of_equal_length(tokens):
        ids = np.array([tokens[row] for row in rows], np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        vectors[rows] = graph(inputs)["last_hidden_state"].mean(axis=1)
    return unit(vectors)


def word_vectors(words: Iterable[str], file: Path | None = None) -> dict[str, Vectors]:
    """MiniLM's vector of each word, or that of a fastText `file`: zero if the file lacks it."""
    wanted = set(words)
    if file:
        return _read_fasttext(file, wanted)
    new = sorted(wanted - _embedded_words.keys())
    _embedded_words.update(zip(new, embed(new), strict=True))
    return {word: _embedded_words[word] for word in wanted}


def signature(file: Path | None = None) -> str:
    """Names the vectors. A file is too big to hash, so its name and size stand for it."""
    if file is None:
        return f"vectors:{MODEL.partition('/')[2]}"
    try:
        return f"vectors:{file.name}@{file.stat().st_size}"
    except OSError as error:
        raise ModelError(f"{file}: cannot read: {error.strerror}") from error


_embedded_words: dict[str, Vectors] = {}


@cache
def _minilm() -> tuple[Tokenizer, Graph]:
    graph, vocabulary = map(hub.fetch(MODEL, *_FILES).joinpath, _FILES)
    tokenizer = Tokenizer.from_file(str(vocabulary))
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MOST_TOKENS)
    return tokenizer, Graph(graph)


def _batches_of_equal_length(tokens: Sequence[Sequence[int]]) -> Iterator[list[int]]:
    lengths = [len(ids) for ids in tokens]
    by_length = sorted(range(len(tokens)), key=lengths.__getitem__)
    for length, group in groupby(by_length, lengths.__getitem__):
        rows, size = list(group), _BATCH_TOKENS // length
        yield from (rows[start : start + size] for start in range(0, len(rows), size))


def _read_fasttext(file: Path, words: set[str]) -> dict[str, Vectors]:
    opener = gzip.open if file.suffix == ".gz" else open
    try:
        with opener(file, "rb") as raw:
            if raw.read(4) == _FASTTEXT_BINARY:
                raise ModelError(f"{file}: is a binary model; give fastText's .vec file instead")
        with opener(file, "rt", encoding="utf-8-sig") as lines:
            found = dict(_parse_vectors(lines, words))
    except (OSError, EOFError, ValueError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise ModelError(f"{file}: cannot read word vectors: {cause}") from error
    if words and not found:
        raise ModelError(f"{file}: has no vector for any word of these captions")
    missing = np.zeros_like(next(iter(found.values()), 0), np.float32)
    return {word: found.get(word, missing) for word in words}


def _parse_vectors(lines: Iterable[str], words: set[str]) -> Iterator[tuple[str, Vectors]]:
    """Parses only the wanted lines, since a real file has two million."""
    width = 0
    for number, line in enumerate(lines, 1):
        word, _, numbers = line.partition(" ")
        is_header = number == 1 and word.isdigit() and numbers.strip().isdigit()
        if word in words and not is_header:
            try:
                vector = np.array(numbers.split(), np.float32)
            except ValueError as error:
                raise ValueError(f"line {number}: {error}") from error
            width = width or len(vector)
            if not 0 < len(vector) == width or not np.isfinite(vector).all():
                raise ValueError(f"line {number} needs {width or 'some'} finite numbers")
            yield word, unit(vector)
