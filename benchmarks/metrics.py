"""Compares clipsay's scores, time and memory with pycocoevalcap's, which needs Java.

    python benchmarks/metrics.py FOLDER

FOLDER holds one .tsv of references (id, caption) and a COCO results .json for each system.
"""

import json
import sys
import time
from collections import defaultdict
from contextlib import redirect_stdout
from pathlib import Path

from machine import cpu_name

PLAIN = "bleu,rouge,cider"
WITH_METEOR = f"{PLAIN},meteor"
RUNS = 3


def load(predictions, references):
    said = {row["image_id"]: [row["caption"]] for row in json.loads(predictions.read_bytes())}
    known = defaultdict(list)
    for line in references.read_text(encoding="utf-8").splitlines():
        name, caption = line.split("\t", 1)
        known[name].append(caption)
    return said, known


def peer_scores(said, known, meteor=None):
    """From each key to pycocoevalcap's corpus score and per-clip scores."""
    from pycocoevalcap.bleu.bleu import Bleu
    from pycocoevalcap.cider.cider import Cider
    from pycocoevalcap.rouge.rouge import Rouge
    from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

    res, gts = (
        PTBTokenizer().tokenize({k: [{"caption": c} for c in v] for k, v in side.items()})
        for side in (said, known)
    )
    with redirect_stdout(None):
        bleus = zip(*Bleu().compute_score(gts, res), strict=True)
    scores = {f"bleu{n}": bleu for n, bleu in enumerate(bleus, 1)}
    scorers = {"rouge_l": Rouge(), "cider": Cider()} | ({"meteor": meteor} if meteor else {})
    return scores | {key: scorer.compute_score(gts, res) for key, scorer in scorers.items()}


def peer_meteor():
    from pycocoevalcap.meteor.meteor import Meteor

    return Meteor()


def worker(tool, metrics, predictions, references):
    """Scores once in a process that has cached nothing. Prints the time apart from imports."""
    said, known = load(Path(predictions), Path(references))
    if tool == "peer":
        import numpy  # noqa: F401

        began = time.perf_counter()
        peer_scores(said, known, peer_meteor() if "meteor" in metrics else None)
    else:
        import clipsay.metrics.rouge  # noqa: F401
        from clipsay import evaluate

        began = time.perf_counter()
        evaluate(said, known, metrics=metrics)
    print(time.perf_counter() - began)


def speed(files):
    # Not at the top, where the timed workers would pay for it.
    from measuring import CLIPSAY, run

    def best(*command, runs=RUNS):
        return min((run(*command) for _ in range(runs)), key=lambda done: done.wall)

    def in_process(tool):
        command = sys.executable, __file__, tool, PLAIN, *files
        return min(float(run(*command).output) for _ in range(RUNS))

    theirs, ours = in_process("peer"), in_process("clipsay")
    print(f"{PLAIN} in process: {ours:.3f} s against {theirs:.2f} s, {theirs / ours:.1f}x")
    for metrics, runs in {PLAIN: RUNS, WITH_METEOR: 1}.items():
        ours = best(*CLIPSAY, "evaluate", "--metrics", metrics, *files)
        theirs = best(sys.executable, __file__, "peer", metrics, *files, runs=runs)
        print(
            f"{metrics} as a command: {ours.wall:.2f} s and {ours.megabytes:.0f} MB against "
            f"{theirs.wall:.2f} s and {theirs.megabytes:.0f} MB, {theirs.wall / ours.wall:.1f}x"
        )


def parity(systems, references):
    from clipsay import evaluate

    meteor = peer_meteor()
    for system in systems:
        ours = evaluate(system, references, metrics=WITH_METEOR)
        corpus, per_clip = 0, 0
        for key, (score, each) in peer_scores(*load(system, references), meteor).items():
            corpus = max(corpus, abs(getattr(ours, key) - 100 * score))
            clips = zip(ours.per_clip, each, strict=True)
            per_clip = max(per_clip, *(abs(clip[key] - 100 * other) for clip, other in clips))
        print(f"{system.name}: differs by at most {corpus:.0e}, and {per_clip:.0e} for a clip")


def main(folder):
    systems, (references,) = sorted(folder.glob("*.json")), folder.glob("*.tsv")
    print(cpu_name())
    speed((systems[0], references))
    parity(systems, references)


if __name__ == "__main__":
    match sys.argv[1:]:
        case [folder]:
            main(Path(folder))
        case ["peer" | "clipsay", _, _, _]:
            worker(*sys.argv[1:])
        case _:
            sys.exit(__doc__)
