"""METEOR's five million paraphrases, indexed once into the cache and then mapped into memory."""

import gzip
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from hashlib import blake2b
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from clipsay.caching import code_digest, file_checksum, report_unusable
from clipsay.errors import ClipsayError
from clipsay.metrics.meteor.tables import table
from clipsay.metrics.ngrams import Ints, Sentences, ranges
from clipsay.progress import notice
from clipsay.storage import atomic, cache_dir, cache_key

Hashes = NDArray[np.uint64]

_LONGEST = 7  # Words in the table's longest phrase.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Spans:
    """Runs of words in some sentences, each with a number that says what it spells."""

    start: Ints  # An index into `Sentences.words`.
    length: Ints
    number: Ints


class Paraphrases:
    """The table, with each phrase known by a 64-bit hash."""

    def __init__(self, rows: Hashes) -> None:
        self._phrases, self._paraphrases = rows

    def spans(self, sentences: Sentences) -> tuple[Spans, Hashes]:
        """Every run of words that is short enough to be a phrase, and the hash of each number."""
        starts, hashes = zip(*_runs(sentences), strict=True)
        lengths = np.repeat(np.arange(1, _LONGEST + 1), list(map(len, starts)))
        distinct, numbers = np.unique(np.concatenate(hashes), return_inverse=True)
        return Spans(np.concatenate(starts), lengths, numbers), distinct

    def links(self, phrases: Hashes, others: Hashes) -> tuple[Ints, Ints]:
        """Pairs of indices where the table turns a phrase into one of the sorted `others`."""
        begin = np.searchsorted(self._phrases, phrases)
        phrase, row = ranges(begin, np.searchsorted(self._phrases, phrases, "right") - begin)
        wanted = self._paraphrases[row]
        other = np.searchsorted(others, wanted)
        found = np.append(others, np.uint64(0))[other] == wanted
        return phrase[found], other[found]


@cache
def paraphrases() -> Paraphrases:
    source = table("data/paraphrase-en.gz")
    key = cache_key(code_digest("metrics"), str(source.stat().st_size))
    index = cache_dir() / "meteor" / "paraphrases.npy"
    seal = index.with_suffix(".txt")
    with suppress(OSError):
        if seal.read_bytes() == cache_key(key, file_checksum(index)).encode():
            return Paraphrases(np.asarray(np.load(index, mmap_mode="r")))
    notice("Indexing METEOR's paraphrases, which happens once.")
    rows = _index(source)
    try:
        with atomic(index) as draft:
            np.save(draft, rows)
            seal.write_text(cache_key(key, file_checksum(draft)))
    except ClipsayError as error:
        report_unusable(error.__cause__)
    return Paraphrases(rows)


def _index(source: Path) -> Hashes:
    """Two rows of hashes, phrases over paraphrases: sorted by phrase, else in the table's order."""
    parts = []
    with gzip.open(source, "rt", encoding="utf-8", newline="\n") as file:
        while text := file.read(1 << 20):
            lines = (text + file.readline()).removesuffix("\n").split("\n")
            # An entry has three lines: a probability, a phrase, and its paraphrase.
            lines += [file.readline() for _ in range(-len(lines) % 3)]
            parts.append(np.stack([_hashes(lines[1::3]), _hashes(lines[2::3])]))
    rows = np.concatenate(parts, axis=1)
    parts.clear()
    return rows.take(np.argsort(rows[0], kind="stable"), axis=1)


def _hashes(phrases: Sequence[str]) -> Hashes:
    distinct = {phrase: number for number, phrase in enumerate(dict.fromkeys(phrases))}
    sentences = Sentences(list(distinct))
    whole = np.zeros(len(sentences), np.uint64)
    for start, hashes in _runs(sentences, sentences.starts):
        whole[sentences.owner[start]] = hashes
    return whole[list(map(distinct.__getitem__, phrases))]


def _runs(sentences: Sentences, start: Ints | None = None) -> Iterator[tuple[Ints, Hashes]]:
    """For each length from one up, where a run that long starts, and its hash."""
    digests = (blake2b(word.encode(), digest_size=8).digest() for word in sentences.vocabulary)
    words = np.frombuffer(b"".join(digests), "<u8")[sentences.words]
    start = np.arange(len(words)) if start is None else start
    hashes = np.zeros(len(start), np.uint64)
    for offset in range(_LONGEST):
        fits = sentences.room[start] > offset
        start = start[fits]
        hashes = hashes[fits] * _MULTIPLIER + words[start + offset]
        yield start, hashes
