"""How well support tells a true word from a plausible wrong one.

    python benchmarks/support.py DATASET... [--model DIR]

A word is true of a clip if two or more of its references use it. It is swapped for another of its
group below that none of them uses. The groups are model-labelled, and training does not use them.
The control checks each caption against another clip's video.
"""

import argparse
import random
import re
from collections import Counter
from itertools import groupby
from pathlib import Path

import numpy as np
from scipy.stats import mannwhitneyu

import clipsay
from clipsay.datasets import Clip, read_dataset
from clipsay.text.tagging import content_words

# A slash joins synonyms, which never replace each other.
GROUPS = [
    [synonyms.split("/") for synonyms in group.split()]
    for group in (
        "man/guy/boy woman/lady/girl",
        "dog/puppy cat/kitten horse bird monkey rabbit elephant panda lion/tiger fish",
        "guitar piano/keyboard violin flute drum",
        "car truck motorcycle/motorbike/bike/bicycle boat train bus plane/airplane",
        "onion potato tomato carrot cucumber egg meat/chicken/beef rice bread pasta/noodle",
        "basketball football/soccer baseball tennis golf volleyball hockey",
        "kitchen street/road beach stage forest field/grass office pool",
        "bowl pan/pot plate bottle box cup/glass",
        "phone computer/laptop book paper toy ball gun knife",
        "running swimming dancing walking jumping climbing sleeping wrestling/fighting",
        "cutting/slicing/chopping mixing/stirring pouring peeling frying washing eating drinking",
        "singing talking/speaking laughing crying reading drawing/painting",
        "driving/riding flying pushing throwing kicking folding",
    )
]
SWAPS_A_CLIP = 4


def rivals(word, used):
    for group in GROUPS:
        if any(word in synonyms for synonyms in group):
            return [synonyms[0] for synonyms in group if used.isdisjoint(synonyms)]
    return []


def swaps(clip, chance):
    """(true caption, false caption, where the swapped word starts), each of another true word."""
    tagged = [(text, content_words(text)) for text in clip.captions]
    counts = Counter(lemma for _, words in tagged for lemma in {word.lemma for word in words})
    used = {*counts, *(word.text.lower() for _, words in tagged for word in words)}
    found = {}
    for text, words in chance.sample(tagged, len(tagged)):
        for word in words:
            if counts[word.lemma] >= 2 and (others := rivals(word.text.lower(), used)):
                false = text[: word.start] + chance.choice(others) + text[word.end :]
                found.setdefault(word.lemma, (text, false, word.start))
    return chance.sample(list(found.values()), min(SWAPS_A_CLIP, len(found)))


def support_at(checked, start):
    [spelt] = re.findall(r"^\w+", checked.caption[start:])
    return next((word.support for word in checked.words if word.word == spelt), None)


def calibration_error(supports, truths):
    bins = np.minimum(supports * 10, 9).astype(int)
    return np.abs(np.bincount(bins, supports - truths)).sum() / len(supports)


def checked(model, trials):
    """A video's captions go together, so that it is read once."""
    for video, own in groupby(trials, lambda trial: trial[0]):
        pairs = [swap for _, swap in own]
        said = model.check_all([Clip("", tuple(t for pair in pairs for t in pair[:2]), video)])
        yield from ((next(said), next(said), start) for _, _, start in pairs)


def measure(model, trials):
    rows = []
    for right, wrong, start in checked(model, trials):
        if isinstance(right, clipsay.Failure) or isinstance(wrong, clipsay.Failure):
            continue  # A reference that is not in English.
        if (swapped := support_at(wrong, start)) is not None:  # Else it was tagged as no content.
            weakest = swapped == min(word.support for word in wrong.words)
            rows.append((right.support > wrong.support, weakest, support_at(right, start), swapped))
    higher, weakest, true, false = np.array(rows).T
    area = mannwhitneyu(true, false).statistic / len(rows) ** 2
    error = calibration_error(np.r_[true, false], np.repeat([1, 0], len(rows)))
    return f"{len(rows)} | {higher.mean():.1%} | {weakest.mean():.1%} | {area:.3f} | {error:.3f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", type=Path, nargs="+")
    parser.add_argument("--clips", type=int, help="of each dataset")
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    model = clipsay.load_model(options.model)
    print("videos | swaps | true caption higher | swapped word lowest | AUROC | calibration error")
    for dataset in options.datasets:
        clips, chance = read_dataset(dataset), random.Random(0)
        chance.shuffle(clips)
        clips = clips[: options.clips]
        made = [swaps(clip, chance) for clip in clips]
        for name, shift in ((dataset, 0), ("shuffled", 1)):
            trials = [
                (clips[i - shift].video, swap) for i, some in enumerate(made) for swap in some
            ]
            print(name, measure(model, trials), sep=" | ", flush=True)


if __name__ == "__main__":
    main()
