"""Compares the tagger's objects, actions and speed with spaCy's, on captions it never saw.

    python benchmarks/tagger.py FOLDER PYTHON

FOLDER holds msrvtt/, msvd/ and text/. PYTHON is an interpreter that has en_core_web_sm.
"""

import json
import random
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from machine import cpu_name

PER_DATASET = 500
KINDS = {
    "NOUN": "object",
    "PROPN": "object",
    "VERB": "action",
    "ADJ": "attribute",
    "NUM": "attribute",
}


def load_spacy():
    import spacy

    nlp = spacy.load("en_core_web_sm", exclude=["ner"])
    return lambda captions: [
        [(KINDS[word.pos_], word.lemma_.lower()) for word in doc if word.pos_ in KINDS]
        for doc in nlp.pipe(captions)
    ]


def load_clipsay():
    from clipsay.text.tagging import content_words, content_words_of

    content_words("load")
    return lambda captions: [
        [(word.kind, word.lemma) for word in words] for words in content_words_of(captions)
    ]


def worker(load):
    import numpy  # noqa: F401  Every caller of either tagger has it loaded already.

    captions = json.load(sys.stdin)
    start = time.process_time()
    tag = load()
    loaded = time.process_time()
    words = tag(captions)
    rate = len(captions) / (time.process_time() - loaded)
    json.dump({"words": words, "load": loaded - start, "rate": rate}, sys.stdout)


def run(python, tool, captions):
    output = subprocess.check_output(
        [python, __file__, tool], input=json.dumps(captions), text=True
    )
    result = json.loads(output)
    print(
        f"{tool}: loads in {result['load']:.2f} CPU s, tags {result['rate']:.0f} captions a second"
    )
    return result["words"]


def captions_of(*paths):
    rows = (json.loads(line) for path in paths for line in path.read_bytes().splitlines())
    return {caption for row in rows for caption in row["captions"]}


def f1(ours, theirs, kind):
    """A word is right when its caption, kind and lemma all agree."""
    found, true = (
        Counter(
            (row, lemma) for row, words in enumerate(side) for its, lemma in words if its == kind
        )
        for side in (ours, theirs)
    )
    return 2 * (found & true).total() / (found.total() + true.total())


def main(folder, spacy_python):
    print(cpu_name())
    seen = captions_of(folder / "msrvtt/train.jsonl", *folder.glob("text/*.jsonl"))
    unseen = [
        sorted(captions_of(folder / name / "test.jsonl") - seen) for name in ("msrvtt", "msvd")
    ]
    captions = [text for pool in unseen for text in random.Random(0).sample(pool, PER_DATASET)]
    ours, theirs = run(sys.executable, "clipsay", captions), run(spacy_python, "spacy", captions)
    for kind in ("object", "action", "attribute"):
        print(f"{kind}: F1 {f1(ours, theirs, kind):.3f} on {len(captions)} captions")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["clipsay"]:
            worker(load_clipsay)
        case ["spacy"]:
            worker(load_spacy)
        case [folder, spacy_python]:
            main(Path(folder), spacy_python)
        case _:
            sys.exit(__doc__)
