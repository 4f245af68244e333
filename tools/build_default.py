"""Trains the bundled model's three adapters with `clipsay train`, one after another. It resumes.

    python tools/build_default.py DATA PACKAGES WORK

The model is then the config.json and model.safetensors of WORK/detail. Run calibrate.py next.
"""

import argparse
import json
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
from labelled import labelled

from clipsay.datasets import read_dataset
from clipsay.metrics.cider import Cider
from clipsay.metrics.ngrams import References, Sentences
from clipsay.text.sentences import sentence
from clipsay.text.tokens import caption_words, tokenized

SETS = ("msvd", "msrvtt")
AGREED = 4  # Captions of each clip.
HELD_OUT = 4  # Labelled clips, only to follow the run by: with so few, the last epoch is kept.


def most_agreed(clips):
    """Each clip's captions with the best CIDEr against all of its own."""
    references = [list(map(tokenized, clip.captions)) for clip in clips]
    sizes = list(map(len, references))
    everything = Sentences([caption for own in references for caption in own])
    scores = Cider(References(references)).statistics(
        everything, np.arange(len(clips)).repeat(sizes)
    )
    for clip, own in zip(clips, np.split(scores, np.cumsum(sizes)), strict=False):
        ranked = (sentence(caption_words(clip.captions[n])) for n in np.argsort(-own))
        yield clip.video, list(dict.fromkeys(ranked))[:AGREED]


def save(path, rows):
    records = ({"video": str(video.absolute()), "captions": captions} for video, captions in rows)
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return path


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "packages", "work"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    data, work = options.data, options.work
    rows = labelled("captions", data, options.packages, work)
    random.Random(0).shuffle(rows)
    sentences = [(row["video"], [row["caption"]]) for row in rows]
    paragraphs = [
        (row["video"], [f"{row['caption']} {row['more']}"]) for row in rows if "more" in row
    ]
    agreed = [
        row for name in SETS for row in most_agreed(read_dataset(data / name / "train.jsonl"))
    ]
    held_out = [
        (c.video, c.captions) for name in SETS for c in read_dataset(data / name / "val.jsonl")
    ]

    start = []
    for style, epochs, training, validation in [
        ("brief", 2, agreed, held_out),
        ("default", 2, sentences[HELD_OUT:], sentences[:HELD_OUT]),
        ("detail", 2, paragraphs[HELD_OUT:], paragraphs[:HELD_OUT]),
    ]:
        averaging = 0.99 if style == "brief" else 0.97
        changes = f"style={style}", f"epochs={epochs}", f"averaging={averaging}", "scratch=true"
        command = [
            *(sys.executable, "-m", "clipsay", "train", save(work / f"{style}.jsonl", training)),
            *("--val", save(work / f"{style}-val.jsonl", validation), "--output", work / style),
            *(word for change in changes for word in ("--set", change)),
        ]
        subprocess.run([*command, *start], check=True)
        start = ["--from", work / style]


if __name__ == "__main__":
    main()
