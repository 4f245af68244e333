"""Builds the package's thesaurus from WordNet 3.0's database folder and a corpus of captions.

python tools/build_thesaurus.py /usr/share/wordnet CAPTIONS.jsonl...
"""

import argparse
import gzip
import json
from collections import Counter, defaultdict
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from clipsay.text.tagging import content_words
from clipsay.text.thesaurus import TABLES, Tables

PARTS = {"object": "noun", "action": "verb", "attribute": "adj"}
PART_OF_SENSE_TYPE = {"1": "noun", "2": "verb", "3": "adj", "4": "adv", "5": "adj"}
VISIBLE_TOPICS = {"05", "06", "13"}  # The lexicographer files of animals, artefacts and food.
MOST_SENSES = 3
LEAST_SHARE = 0.2  # Of the commonest sense's uses. It keeps "cat" from meaning "guy".
LEAST_CLIPS = 2


def records(path):
    """Each line's fields, as wndb(5) lays them out. The indented lines are the licence."""
    lines = path.read_text(encoding="ascii").splitlines()
    return [line.partition("|")[0].split() for line in lines if not line.startswith(" ")]


def licence(wordnet):
    lines = (wordnet / "data.noun").read_text(encoding="ascii").splitlines()
    numbered = takewhile(lambda line: line.startswith(" "), lines)
    return "\n".join(" ".join(line.split()[1:]) for line in numbered)


def sense_counts(wordnet):
    counts = defaultdict(Counter)
    for key, number, count in records(wordnet / "cntlist.rev"):
        lemma, _, kind = key.partition("%")
        counts[lemma, PART_OF_SENSE_TYPE[kind[0]]][int(number) - 1] = int(count)
    return counts


class Synset(NamedTuple):
    topic: str
    parents: list[str]  # An adjective's parent is the head of its cluster.
    opposites: list[str]


def synsets(wordnet, part):
    found = {}
    for offset, topic, kind, words, *rest in records(wordnet / f"data.{part}"):
        count, *pointers = rest[2 * int(words, 16) :]
        targets = defaultdict(list)
        for start in range(0, 4 * int(count), 4):
            targets[pointers[start]].append(part + pointers[start + 1])
        found[part + offset] = Synset(topic, targets["&" if kind == "s" else "@"], targets["!"])
    return found


def usual_senses(keys, counts):
    floor = LEAST_SHARE * (max(counts.values(), default=0) + 1)
    usual = [key for rank, key in enumerate(keys) if counts[rank] + 1 >= floor]
    return usual[:MOST_SENSES]


def count_mentions(datasets):
    clips = [json.loads(line)["captions"] for path in datasets for line in path.open("rb")]
    lemmas = ({word.lemma for text in clip for word in content_words(text)} for clip in clips)
    mentions = Counter(lemma for clip in lemmas for lemma in clip)
    return {word: count for word, count in sorted(mentions.items()) if count >= LEAST_CLIPS}, len(
        clips
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wordnet", type=Path)
    parser.add_argument("datasets", type=Path, nargs="+")
    arguments = parser.parse_args()
    mentions, clips = count_mentions(arguments.datasets)
    counts = sense_counts(arguments.wordnet)
    graph = {
        key: row for part in PARTS.values() for key, row in synsets(arguments.wordnet, part).items()
    }
    kept, numbers = [], {}

    def number(key):
        if key not in numbers:
            numbers[key] = len(kept)
            kept.append(graph[key])
        return numbers[key]

    senses = {kind: {} for kind in PARTS}
    for kind, part in PARTS.items():
        for lemma, _, count, *rest in records(arguments.wordnet / f"index.{part}"):
            keys = [part + offset for offset in rest[-int(count) :]]
            used = lemma in mentions or (lemma, part) in counts
            if "_" not in lemma and (used or graph[keys[0]].topic in VISIBLE_TOPICS):
                senses[kind][lemma] = list(map(number, usual_senses(keys, counts[lemma, part])))
    # Numbering a parent appends it to `kept`, so this loop reaches every ancestor.
    parents = [list(map(number, synset.parents)) for synset in kept]
    tables = Tables(
        licence=licence(arguments.wordnet),
        senses=senses,
        parents=parents,
        opposites=[[numbers[key] for key in row.opposites if key in numbers] for row in kept],
        mentions=mentions,
        clips=clips,
    )
    TABLES.write_bytes(gzip.compress(json.dumps(tables, separators=(",", ":")).encode(), mtime=0))


if __name__ == "__main__":
    main()
