"""Fits the checker's three logistic regressions, and rewrites its calibration.json.

    python tools/calibrate.py DATA PACKAGES WORK

True phrases are those of the labelled captions. False ones are made from them by swapping a word,
or are the drafts' own inventions, on clips that the default adapter never learnt from.
"""

import argparse
import json
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
from labelled import labelled
from safetensors.numpy import load_file
from scipy.optimize import minimize

from clipsay.backbones.graphs import Engine
from clipsay.checking.checker import CALIBRATION, predictors
from clipsay.checking.phrases import phrases_of
from clipsay.datasets import Clip, read_dataset
from clipsay.features.pictures import Scene
from clipsay.features.reader import FeatureReader
from clipsay.models.folder import BUNDLED, WEIGHTS, ModelFolder
from clipsay.models.vlm.captioner import Vlm
from clipsay.text.tagging import content_words
from clipsay.text.thesaurus import meaning

COLOURS = ["black", "white", "red", "green", "blue", "yellow", "pink", "purple", "orange", "brown"]


def phrases(text):
    return phrases_of(text, content_words(text))


def swapped(own, pool, used, chance):
    """A false phrase of each kind, where there is one whose word nobody `used` of the clip."""

    def is_rival(phrase, other):
        if other.kind != phrase.kind or other.word.lemma in used:
            return False
        if phrase.kind == "attribute":
            return phrase.word.lemma in COLOURS and other.word.lemma in COLOURS
        if phrase.kind == "action":
            return other.noun == phrase.noun
        return meaning(phrase.word.lemma, "object").rivals(meaning(other.word.lemma, "object"))

    found = {}
    for phrase in chance.sample(own, len(own)):
        if phrase.kind not in found and (rivals := [p for p in pool if is_rival(phrase, p)]):
            rival = chance.choice(rivals)
            found[phrase.kind] = (
                replace(phrase, word=rival.word) if phrase.kind == "attribute" else rival
            )
    if not any(meaning(lemma, "object").implies(meaning("person", "object")) for lemma in used):
        found["person"] = phrases(chance.choice(["a person", "a man", "a woman"]))[0]
    return list(found.values())


def gather(data, packages, work):
    """For each phrase: whether it is a thing, its predictors, its entropy and its truth."""
    folder, chance = ModelFolder.open(BUNDLED), random.Random(0)
    vlm, pipeline = (
        Vlm(folder.config.recipe, Engine()),
        FeatureReader(folder.config.recipe, Engine()),
    )
    drafter = vlm.drafters(load_file(BUNDLED / WEIGHTS), folder.config)("default", False)
    captions, drafts = (labelled(name, data, packages, work) for name in ("captions", "drafts"))
    pool = [phrase for row in captions for phrase in phrases(row["caption"])]
    clips = (c for name in ("msvd", "msrvtt") for c in read_dataset(data / name / "train.jsonl"))
    references = {clip.video.absolute(): " ".join(clip.captions) for clip in clips}
    rows = captions[::2] + drafts
    read = pipeline.run(Clip("labelled", video=row["video"]) for row in rows)
    for row, (_, features) in zip(rows, read, strict=True):
        reading = drafter.read(Scene.of(features.streams))
        if "false" in row:
            [draft] = drafter.drafts([reading])
            judged = {word.text for word in content_words(row["caption"])}
            asked = [phrase for phrase in phrases(draft.text) if phrase.word.text in judged]
            truths = [phrase.word.text.lower() not in row["false"] for phrase in asked]
            entropies = [draft.entropies[phrase.word.start] for phrase in asked]
        else:
            said = f"{row['caption']} {row.get('more', '')} {references.get(row['video'], '')}"
            true = phrases(row["caption"])
            asked = true + swapped(true, pool, {w.lemma for w in content_words(said)}, chance)
            truths, entropies = [n < len(true) for n in range(len(asked))], [np.nan] * len(asked)
        if asked:
            things = [phrase.kind == "object" for phrase in asked]
            found = predictors(vlm.evidence(reading, asked))
            yield from zip(things, found, entropies, truths, strict=True)


def regression(inputs, truths, balanced=False):
    """If `balanced`, the false rows together count as much as the true."""
    share = 0.5 if balanced else truths.mean()
    counts = np.where(truths, share / truths.sum(), (1 - share) / (~truths).sum())

    def loss(weights):
        return counts @ np.logaddexp(0, np.where(truths, -1, 1) * (inputs @ weights))

    return minimize(loss, np.zeros(inputs.shape[1])).x


def fit(rows):
    is_thing, inputs, entropies, truths = map(np.array, zip(*rows, strict=True))
    drafted = ~np.isnan(entropies)
    thing, trait = (
        regression(inputs[own], truths[own], balanced=True)
        for own in (is_thing & ~drafted, ~is_thing & ~drafted)
    )
    odds = np.where(is_thing, inputs @ thing, inputs @ trait) + np.log(5)  # A draft's prior.
    draft = regression(np.c_[odds, entropies, np.ones(len(odds))][drafted], truths[drafted])
    weights = {"thing": thing, "trait": trait, "draft": draft}
    return {name: each.round(3).tolist() for name, each in weights.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "packages", "work"):
        parser.add_argument(name, type=Path)
    weights = fit(list(gather(**vars(parser.parse_args()))))
    CALIBRATION.write_text(json.dumps(weights) + "\n")


if __name__ == "__main__":
    main()
