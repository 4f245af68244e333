"""Has spaCy label captions for `train_tagger.py`. Runs wherever en_core_web_sm is installed.

python tools/label_tagger_corpus.py labels.json CAPTIONS.jsonl...
"""

import argparse
import json
import random
from pathlib import Path

import spacy

CAPTIONS = 70_000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("datasets", type=Path, nargs="+")
    arguments = parser.parse_args()
    rows = (json.loads(line) for path in arguments.datasets for line in path.open("rb"))
    captions = sorted({caption for row in rows for caption in row["captions"]})
    random.Random(0).shuffle(captions)

    nlp = spacy.load("en_core_web_sm", exclude=["ner"])
    lookups = nlp.get_pipe("lemmatizer").lookups
    parts = ("noun", "verb", "adj")
    labels = {
        "sentences": [
            [(word.text, word.pos_, word.tag_, word.lemma_, word.dep_) for word in sentence]
            for sentence in nlp.pipe(captions[:CAPTIONS], batch_size=256)
        ],
        "lemmas": {part: lookups.get_table("lemma_index")[part] for part in parts},
        "irregular": {part: lookups.get_table("lemma_exc")[part] for part in parts},
    }
    arguments.output.write_text(json.dumps(labels), encoding="utf-8")


if __name__ == "__main__":
    main()
