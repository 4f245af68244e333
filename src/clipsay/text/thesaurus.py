"""How words' meanings relate, from WordNet, and how much each word tells, from captions."""

import gzip
import json
import math
from collections.abc import Container
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import TypedDict

from clipsay.storage import file_digest
from clipsay.text.tagging import Kind

TABLES = Path(__file__).with_name("thesaurus.json.gz")

_UNSEEN_CLIPS = 3  # Added to every count, so that a word in no caption has a finite weight.


class Tables(TypedDict):
    """What tools/build_thesaurus.py writes. A sense is an index into `parents`."""

    licence: str
    senses: dict[Kind, dict[str, list[int]]]  # Each lemma's usual senses.
    parents: list[list[int]]  # Each sense's next more general senses.
    opposites: list[list[int]]  # Each sense's antonyms.
    mentions: dict[str, int]  # How many clips' captions have each lemma.
    clips: int


@dataclass(frozen=True)
class Meaning:
    """A word's place among WordNet's senses; a word that WordNet lacks has none."""

    senses: frozenset[int]
    parents: frozenset[int]
    opposites: frozenset[int]
    family: frozenset[int]  # Its parents and theirs. Actions have none: chopping is near slicing.
    implied: frozenset[int]  # Its senses, and every more general one.

    def implies(self, other: "Meaning") -> bool:
        """A sofa is a couch, and is furniture."""
        return not self.implied.isdisjoint(other.senses)

    def narrows(self, other: "Meaning") -> bool:
        """A puppy is one step below a dog."""
        return not self.parents.isdisjoint(other.senses)

    def rivals(self, other: "Meaning") -> bool:
        """A cat and a dog are different kinds of one thing; opening and closing are opposites."""
        if self.implies(other) or other.implies(self):
            return False
        return bool(self.family & other.family or self.opposites & other.senses)


@lru_cache(16384)
def meaning(lemma: str, kind: Kind) -> Meaning:
    senses = frozenset(_tables()["senses"][kind].get(lemma, ()))
    parents = _parents(senses)
    implied, generation = senses, parents
    while generation:
        implied |= generation
        generation = _parents(generation) - implied
    opposites = frozenset(other for sense in senses for other in _tables()["opposites"][sense])
    family = frozenset() if kind == "action" else parents | _parents(parents)
    return Meaning(senses, parents, opposites, family, implied)


def information(lemma: str) -> float:
    """Smoothed inverse clip frequency, from 0.16 for "man" to 1 for a word never seen."""
    clips, mentions = _tables()["clips"], _tables()["mentions"].get(lemma, 0)
    rarity, most = (1 + math.log(clips / (count + _UNSEEN_CLIPS)) for count in (mentions, 0))
    return rarity / most


def caption_lemmas() -> Container[str]:
    """Those that captions use, with many that a dictionary lacks, such as "gameplay"."""
    return _tables()["mentions"]


def signature() -> str:
    return f"thesaurus:{file_digest(TABLES)[:8]}"


def _parents(senses: frozenset[int]) -> frozenset[int]:
    return frozenset(parent for sense in senses for parent in _tables()["parents"][sense])


@cache
def _tables() -> Tables:
    tables: Tables = json.loads(gzip.decompress(TABLES.read_bytes()))
    return tables
