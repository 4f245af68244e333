"""Fits the checker's logistic regressions, and rewrites its calibration.json.

    python tools/calibrate.py DATA PACKAGES WORK

It uses clips that neither the checker's adapter nor the default sentence's has learnt from. Those
in labels/drafts.jsonl give labelled phrases and their drafts' inventions, and the research sets'
validation clips give phrases from their references.
"""

import json
import random

import numpy as np
from labelled import arguments, from_references, labelled, labelled_phrases, references, scenes
from safetensors.numpy import load_file
from scipy.optimize import minimize
from scipy.stats import mannwhitneyu

from clipsay.arrays import sigmoid
from clipsay.backbones.graphs import Engine
from clipsay.checking.checker import CALIBRATION, MOST_PHRASES, RECIPE, VlmChecker, predictors
from clipsay.checking.claims import Claim
from clipsay.checking.evidence import EvidenceExtractor
from clipsay.checking.phrases import phrases_of
from clipsay.models.folder import BUNDLED, WEIGHTS, ModelFolder
from clipsay.models.vlm.captioner import drafters


def gather(data, *folders):
    """For each phrase: its domain, whether it is a thing, its truth, entropy and predictors."""
    checker = VlmChecker(RECIPE, Engine())
    extractors = checker.evidence, EvidenceExtractor(checker.language, Engine(), is_adapted=False)
    weights, config = load_file(BUNDLED / WEIGHTS), ModelFolder.open(BUNDLED).config
    drafter = drafters(checker, weights, config)("default", False)
    rows = {row["video"]: row for row in labelled("drafts", data, *folders)}
    known = dict(from_references(references(data, "val"), 5, random.Random(0)))
    known |= {video: own for video, own in labelled_phrases(data, *folders) if video in rows}
    for video, scene in scenes(known):
        (true, false), prefill, domain = known[video], drafter.read(scene), "references"
        asked = [(p, True, np.nan) for p in true] + [(p, False, np.nan) for p in false]
        if row := rows.get(video):
            asked += drafted(row, *drafter.drafts([prefill]))
            domain = "research clips" if "clip" in row else "packages"
        if asked:
            found = [predictors(each(prefill, [p for p, _, _ in asked])) for each in extractors]
            for (phrase, *rest), *both in zip(asked, *found, strict=True):
                yield domain, phrase.kind == "object", *rest, *both


def drafted(row, draft):
    """Each phrase whose word the labelled draft has too, with its truth and its entropy."""
    judged = {word.text for word in Claim.of(row["caption"]).words}
    return [
        (p, p.word.text.lower() not in row["false"], draft.entropies[p.word.start])
        for p in phrases_of(*Claim.of(draft.text))
        if p.word.text in judged and p.is_judged
    ]


def regression(inputs, truths, groups):
    """Each group of rows counts as much as any other."""
    _, places, sizes = np.unique(groups, axis=0, return_inverse=True, return_counts=True)

    def loss(weights):
        return np.sum(np.logaddexp(0, np.where(truths, -1, 1) * (inputs @ weights)) / sizes[places])

    return minimize(loss, np.zeros(inputs.shape[1])).x


def fit(domains, is_thing, truths, entropies, inputs):
    is_drafted, groups = ~np.isnan(entropies), np.c_[domains == "references", truths]
    thing, trait = (
        regression(inputs[own], truths[own], groups[own])
        for own in (is_thing & ~is_drafted, ~is_thing & ~is_drafted)
    )
    odds = np.where(is_thing, inputs @ thing, inputs @ trait)
    for domain in np.unique(domains):
        own = ~is_drafted & (domains == domain)
        show(domain, odds[own], truths[own])
    in_sentence = np.c_[odds + np.log(MOST_PHRASES), entropies, np.ones(len(odds))][is_drafted]
    draft = regression(in_sentence, truths := truths[is_drafted], np.zeros(len(truths)))
    chances = in_sentence @ draft
    caught = np.mean(chances[~truths] < np.quantile(chances[truths], 0.1))
    print(f"  drafts: {caught:.0%} of {sum(~truths)} inventions go with a tenth of the true words")
    weights = {"thing": thing, "trait": trait, "draft": draft}
    return {name: each.round(3).tolist() for name, each in weights.items()}


def show(domain, odds, truths):
    true, false = odds[truths], odds[~truths]
    area = mannwhitneyu(true, false).statistic / len(true) / len(false)
    gaps = np.bincount((10 * sigmoid(odds)).astype(int), sigmoid(odds) - truths)
    passed = f"{np.mean(true > 0):.0%} of true and {np.mean(false > 0):.0%} of false pass"
    error = f"calibration error {np.abs(gaps).sum() / len(odds):.3f}"
    print(f"  {domain}: {len(odds)} phrases; {passed}; AUROC {area:.3f}; {error}")


def main():
    *known, adapted, plain = map(np.array, zip(*gather(*arguments(__doc__)), strict=True))
    weights = {}
    for name, inputs in {"adapted": adapted, "plain": plain}.items():
        print(name)
        weights[name] = fit(*known, inputs)
    CALIBRATION.write_text(json.dumps(weights) + "\n")


if __name__ == "__main__":
    main()
