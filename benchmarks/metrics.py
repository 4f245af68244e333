"""Compares clipsay's scores, time and memory with pycocoevalcap's, which needs Java.

    python benchmarks/metrics.py FOLDER

FOLDER holds one .tsv of references (id, caption) and a COCO results .json for each system.
"""

import json
import os
import subprocess
import sys
import tempfile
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


def run(*arguments, runs=RUNS):
    """The least wall time of a few runs of Python, its peak megabytes, and what each printed."""
    times, outputs = [], []
    for _ in range(runs):
        began = time.perf_counter()
        command = [sys.executable, *map(str, arguments)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
            outputs.append(child.stdout.read())
            _, status, usage = os.wait4(child.pid, 0)
        times.append(time.perf_counter() - began)
        if status:
            sys.exit(f"failed: {command}")
    return min(times), usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3), outputs


def tenfold(predictions, references, folder):
    """Ten copies of each clip. Each has a word of its own, so that the vocabulary grows too."""
    said, known = load(predictions, references)
    copies = [(f"{name}x{copy}", name) for copy in range(10) for name in known]
    rows = [{"image_id": new, "caption": said[name][0]} for new, name in copies]
    (folder / "predictions.json").write_text(json.dumps(rows))
    with (folder / "references.tsv").open("w", encoding="utf-8") as file:
        for new, name in copies:
            first, *rest = known[name]
            file.writelines(f"{new}\t{caption}\n" for caption in [f"{first} {new}", *rest])
    return folder / "predictions.json", folder / "references.tsv"


def speed(files, larger):
    for metrics in (PLAIN, WITH_METEOR):
        command = ["-m", "clipsay", "evaluate", "--metrics", metrics]
        ours, memory, _ = run(*command, *files)
        runs = RUNS if metrics == PLAIN else 1
        theirs, their_memory, inside = run(__file__, "peer", metrics, *files, runs=runs)
        slower, more, _ = run(*command, *larger, runs=runs)
        print(f"{metrics}\n  command: {ours:.2f} s against {theirs:.2f} s, {theirs / ours:.1f}x")
        print(f"  memory: {memory:.0f} MB against {their_memory:.0f} MB")
        print(
            f"  tenfold: {slower:.2f} s, {slower / ours:.1f}x; {more:.0f} MB, {more / memory:.1f}x"
        )
        if metrics == PLAIN:
            theirs = min(map(float, inside))
            ours = min(map(float, run(__file__, "clipsay", metrics, *files)[2]))
            print(f"  in process: {ours:.3f} s against {theirs:.2f} s, {theirs / ours:.1f}x")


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
    # Speed comes first, since a child's peak memory counts its parent's.
    with tempfile.TemporaryDirectory() as scratch:
        speed((systems[0], references), tenfold(systems[0], references, Path(scratch)))
    parity(systems, references)


if __name__ == "__main__":
    match sys.argv[1:]:
        case [folder]:
            main(Path(folder))
        case ["peer" | "clipsay", _, _, _]:
            worker(*sys.argv[1:])
        case _:
            sys.exit(__doc__)
