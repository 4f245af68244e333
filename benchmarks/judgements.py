"""Compares the hallucination scores with people's, on ActivityNet-Fact.

    python benchmarks/judgements.py FOLDER

FOLDER holds activitynet_fact.jsonl. Design choices may look at the development videos only.
"""

import hashlib
import json
import re
import sys
from pathlib import Path

import numpy as np

from clipsay.metrics.coaha import coaha
from clipsay.metrics.faithfulness import faithfulness
from clipsay.text.tagging import content_words
from clipsay.text.vectors import embed, word_vectors

RESAMPLES = 2000


def is_development(video):
    return hashlib.sha256(video.encode()).digest()[0] % 2 == 0


def plain_minilm(captions, references):
    """The baseline: nearest reference word and whole-text similarity, standardised and summed."""
    truths = [" ".join(texts) for texts in references]
    texts = sorted({*captions, *truths})
    whole = dict(zip(texts, embed(texts), strict=True))
    lemmas = {text: [word.lemma for word in content_words(text)] for text in texts}
    table = word_vectors(lemma for found in lemmas.values() for lemma in found)
    words = {text: np.array([table[lemma] for lemma in lemmas[text]]) for text in texts}
    parts = np.array(
        [
            ((words[said] @ words[known].T).max(axis=1).mean(), whole[said] @ whole[known])
            for said, known in zip(captions, truths, strict=True)
        ]
    )
    return (parts / parts.std(axis=0)).sum(axis=1)


def pearson(scores, people, rows):
    return np.corrcoef(scores[rows], people[rows])[0, 1]


def resampled(videos, rows):
    """Bootstrap samples of whole videos, since one video's paragraphs share their references."""
    groups = [rows[videos[rows] == video] for video in np.unique(videos[rows])]
    picks = np.random.default_rng(0).integers(len(groups), size=(RESAMPLES, len(groups)))
    return [np.concatenate([groups[pick] for pick in sample]) for sample in picks]


def interval(values):
    return "{:.3f} to {:.3f}".format(*np.percentile(values, [2.5, 97.5]))


def report_named_words(marked, scores):
    counts = np.zeros((2, 2), int)
    for text, score in zip(marked, scores, strict=True):
        wrong = set(re.findall(r"[\w-]+", " ".join(re.findall(r"\[(.*?)\]", text))))
        for word in {word.text for word in content_words(unmarked(text))}:
            counts[int(word in score.unsupported), int(word in wrong)] += 1
    print(
        f"People marked {counts[:, 1].sum() / counts.sum():.0%} of the held-out content words: "
        f"{counts[1, 1] / counts[1].sum():.0%} of those named as unsupported, and "
        f"{counts[0, 1] / counts[0].sum():.0%} of the others. "
        f"{counts[1, 1] / counts[:, 1].sum():.0%} of the marked words are named."
    )


def unmarked(text):
    return re.sub(r"[\[\]]", "", text)


def main(folder):
    lines = (folder / "activitynet_fact.jsonl").read_bytes().splitlines()
    rows = [json.loads(line) for line in lines]
    marked = [" ".join(row["sentences"]) for row in rows]
    captions, references = list(map(unmarked, marked)), [row["references"] for row in rows]
    people, videos = (np.array([row[key] for row in rows]) for key in ("score", "id"))
    development = np.array([is_development(video) for video in videos])
    held_out = np.flatnonzero(~development)
    print(f"Held out: {len(held_out)} of {len(rows)} captions, {len(set(videos[held_out]))} videos")

    ours = faithfulness(captions, references)
    metrics = {
        "faithfulness": np.array([clip.faithfulness for clip in ours]),
        "plain MiniLM": plain_minilm(captions, references),
        "COAHA, negated": np.array([-clip.coaha for clip in coaha(captions, references)]),
    }
    samples = resampled(videos, held_out)
    spread = {}
    for name, scores in metrics.items():
        spread[name] = np.array([pearson(scores, people, sample) for sample in samples])
        print(
            f"{name:15} held out {pearson(scores, people, held_out):.3f} "
            f"({interval(spread[name])}), "
            f"development {pearson(scores, people, development):.3f}, "
            f"all {pearson(scores, people, slice(None)):.3f}"
        )
    print(f"Lead over plain MiniLM: {interval(spread['faithfulness'] - spread['plain MiniLM'])}")
    report_named_words([marked[row] for row in held_out], [ours[row] for row in held_out])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
