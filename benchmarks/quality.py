"""Caption quality, beside a peer's saved captions of the same clips.

    python benchmarks/quality.py DATASET [--peer CAPTIONS.jsonl] [--model DIR] [--precision float32]

"Identified" is how often a caption's all-mpnet-base-v2 vector lies nearer the mean of its own
clip's references than any other clip's. Nothing in clipsay is trained on that model.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

import clipsay
from clipsay.caching import SqliteCache
from clipsay.datasets import pair, read_dataset
from clipsay.storage import cache_key

JUDGE = "sentence-transformers/all-mpnet-base-v2"
COMMIT = "e8c3b32edf5434bc2275fc9bab85f82640a19130"
COLUMNS = ("cider", "coaha", "faithfulness", "coverage")


class Judge:
    def __init__(self):
        self.tokenizer = AutoTokenizer.from_pretrained(JUDGE, revision=COMMIT)
        self.model = AutoModel.from_pretrained(JUDGE, revision=COMMIT).eval()
        self.cache = SqliteCache("judge")

    @torch.no_grad()
    def vectors(self, texts):
        tokens = self.tokenizer(list(texts), padding=True, truncation=True, return_tensors="pt")
        states = self.model(**tokens).last_hidden_state * tokens["attention_mask"][..., None]
        return torch.nn.functional.normalize(states.sum(1)).numpy()

    def centre(self, references):
        if not (centre := self.cache.get(key := cache_key(JUDGE, COMMIT, *references))):
            mean = self.vectors(references).mean(0)
            self.cache.put(key, centre := (mean / np.linalg.norm(mean)).tobytes())
        return np.frombuffer(centre, np.float32)

    def identified(self, captions, clips):
        centres = np.array([self.centre(clip.captions) for clip in clips])
        return 100 * np.mean((self.vectors(captions) @ centres.T).argmax(1) == range(len(clips)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--peer", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--precision")
    options = parser.parse_args()
    clips = read_dataset(options.dataset)
    model = clipsay.load_model(options.model, precision=options.precision)
    systems = {
        name: [result.caption for result in model.caption_all(options.dataset, brief=brief)]
        for name, brief in (("default", False), ("--brief", True))
    }
    if options.peer:
        systems["peer"] = [said.captions[0] for said, _ in pair(read_dataset(options.peer), clips)]

    judge, references = Judge(), dict(enumerate(clip.captions for clip in clips))
    print(f"{len(clips)} clips", *COLUMNS, "identified", "words", sep=" | ")
    for name, captions in systems.items():
        metrics = ["cider", "coaha", "faithfulness"]
        scores = clipsay.evaluate(dict(enumerate(captions)), references, metrics=metrics)
        figures = [getattr(scores, column) for column in COLUMNS]
        figures += [judge.identified(captions, clips), np.mean([len(c.split()) for c in captions])]
        print(name, *(f"{figure:.1f}" for figure in figures), sep=" | ", flush=True)


if __name__ == "__main__":
    main()
