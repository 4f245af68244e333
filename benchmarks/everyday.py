"""Captions and support on everyday video, by the labels that come with it.

    python benchmarks/everyday.py DATASET [--peer CAPTIONS.jsonl] [--model DIR]

Each row has true "captions"; "false" ones, each with its "caption"; things that are "shown" and
"not_shown"; "names", groups of stems of which a right caption has one each; and "absent", words
that a right caption lacks. That test misses many inventions, so every caption is printed too.
"""

import argparse
import json
import re
from pathlib import Path

import numpy as np
from scipy.stats import mannwhitneyu
from support import calibration_error

import clipsay
from clipsay.datasets import Clip


def is_right(row, caption):
    named = all(any(stem in caption.lower() for stem in stems) for stems in row["names"])
    return named and not any(re.search(rf"\b{w}(e?s)?\b", caption, re.I) for w in row["absent"])


def show_captions(name, rows, captions):
    for row, caption in zip(rows, captions, strict=True):
        print(f"  {'right' if is_right(row, caption) else 'wrong'}  {row['video']}: {caption}")
    right, words = sum(map(is_right, rows, captions)), np.mean([len(c.split()) for c in captions])
    print(f"{name}: {right} of {len(rows)} right, {words:.1f} words", flush=True)


def show_checks(model, folder, rows):
    kinds = {
        "captions": lambda row: (row["captions"], [each["caption"] for each in row["false"]]),
        "things": lambda row: ([f"a {t}" for t in row[key]] for key in ("shown", "not_shown")),
    }
    for name, claims in kinds.items():
        true, false = supports = [], []
        for row in rows:
            for texts, found in zip(claims(row), supports, strict=True):
                clips = [Clip("", tuple(texts), folder / row["video"])] if texts else []
                found += [checked.support for checked in model.check_all(clips)]
        area = mannwhitneyu(true, false).statistic / len(true) / len(false)
        error = calibration_error(np.r_[true, false], np.repeat([1, 0], [len(true), len(false)]))
        passed = [f"{sum(s >= 0.5 for s in each)} of {len(each)}" for each in supports]
        print(f"{name}: {passed[0]} true and {passed[1]} false pass;", end=" ")
        print(f"AUROC {area:.3f}, calibration error {error:.3f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--peer", type=Path)
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    rows = list(map(json.loads, options.dataset.read_text().splitlines()))
    model, folder = clipsay.load_model(options.model), options.dataset.parent
    for name, length in (("default", {}), ("--detail", {"detail": True})):
        show_captions(name, rows, [*map(str, model.caption_all(options.dataset, **length))])
    if options.peer:
        theirs = {
            r["video"]: r["caption"] for r in map(json.loads, options.peer.read_text().splitlines())
        }
        show_captions("peer", rows, [theirs[row["video"]] for row in rows])
    show_checks(model, folder, rows)
    for tag in model.tag(options.dataset, "person"):
        print(f"  person  {tag.support:.2f}  {tag.id}")


if __name__ == "__main__":
    main()
