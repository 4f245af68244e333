"""Times THVC's real training step, optimiser included, at the sizes of its paper.

    python benchmarks/training.py [--json] [--clips VIDEO...]

Words are drawn at random, so captions share no more than their start mark. Real ones share more,
and train faster. The official code ran 0.41 captions a second for each GFLOP/s of a full-precision
2048-square matrix product, which is measured here between the steps. With --clips, it also times
the extraction of each paper's preset from those videos, and of 28 frames through ViT-B.
"""

import argparse
import json
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import torch
from accelerate.state import AcceleratorState
from machine import cpu_name

from clipsay.backbones.graphs import Engine
from clipsay.datasets import Clip
from clipsay.features.reader import FeatureReader
from clipsay.models.config import ModelConfig
from clipsay.models.weights import build_network
from clipsay.text.vocabulary import UNKNOWN
from clipsay.training.examples import Example, collate, plan_epoch
from clipsay.training.hardware import make_accelerator
from clipsay.training.presets import FORMER_PRESETS, preset
from clipsay.training.setup import Objective
from clipsay.training.trainer import Trainer

OFFICIAL = 0.41
WIDTHS = {"appearance": 1024, "motion": 2048, "object": 1024}
WORDS, LABELS, CLIPS, CAPTIONS, WARM_UP = 2973, 1000, 40, 40, 2
THVC = preset("thvc").with_changes(["frames=28", "averaging=0"])  # The paper's, and its code's.


def examples():
    """Caption lengths are log-normal, with the mean (7.1) and the tail of MSVD's."""
    random = np.random.default_rng(0)
    made = []
    for _ in range(CLIPS):
        streams = {s: random.random((THVC.recipe.frames, w), "f4") for s, w in WIDTHS.items()}
        lengths = random.lognormal(1.9, 0.35, CAPTIONS).round().clip(2, 30).astype(int)
        captions = [random.integers(UNKNOWN + 1, WORDS, length).tolist() for length in lengths]
        labels = {s: set(map(str, random.integers(LABELS, size=20))) for s in WIDTHS}
        made.append(Example(streams.copy, captions, labels))
    return made


def seconds(work, clock):
    started = clock()
    work()
    return clock() - started


def measure(mixed_precision, count, clock):
    """Captions a second over all the steps, the median GFLOP/s, and the precision that was used."""
    torch.manual_seed(0)
    config = ModelConfig(
        recipe=THVC.recipe,
        network=THVC.network,
        search=THVC.search,
        widths=WIDTHS,
        labels=dict.fromkeys(["motion", "object"], tuple(map(str, range(LABELS)))),
        words=tuple(map(str, range(WORDS - UNKNOWN - 1))),
    )
    AcceleratorState._reset_state(reset_partial_state=True)  # It holds one precision a process.
    accelerator = make_accelerator("cpu", mixed_precision)
    trainer = Trainer(Objective(build_network(config)), THVC.training, accelerator)
    steps = plan_epoch(examples(), THVC.training, 1)[: WARM_UP + count]
    square = torch.randn(2048, 2048)
    times, products = [], []
    for step in steps:
        times.append(seconds(lambda s=step: trainer.step(collate(s, config, "cpu"), 1), clock))
        products.append(seconds(lambda: square @ square, clock))
    captions = sum(len(example.captions) for step in steps[WARM_UP:] for example in step)
    gflops = 2 * 2048**3 / 1e9 / median(products)
    return captions / sum(times[WARM_UP:]), gflops, accelerator.mixed_precision


def extraction(recipe, videos, clock):
    """The median seconds for a clip, once the backbones are loaded."""
    with closing(FeatureReader(recipe, Engine(), cache=False)) as reader:
        reader.features(Clip("", video=videos[0]))
        clips = [Clip("", video=video) for video in videos]
        return median(seconds(partial(reader.features, clip), clock) for clip in clips)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--steps", type=int, default=14, choices=range(1, 15), metavar="N")
    parser.add_argument("--cpu-time", action="store_true", help="for one thread of a busy machine")
    parser.add_argument("--clips", type=Path, nargs="+", metavar="VIDEO")
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    default, gflops, precision = measure("auto", arguments.steps, clock)
    full = default
    if precision != "no":
        full, gflops, _ = measure("no", arguments.steps, clock)
    results = {
        "cpu": cpu_name(),
        "threads": torch.get_num_threads(),
        "gflops": gflops,
        "captions_per_second": full,
        "times_official": full / (OFFICIAL * gflops),
        "default_mixed_precision": precision,
        "default_captions_per_second": default,
        "default_times_official": default / (OFFICIAL * gflops),
    }
    if arguments.clips:
        recipes = {name: preset(name).recipe for name in ("thvc", "thvc-quick", "boundary")}
        recipes["28_frames"] = preset("thvc", FORMER_PRESETS).recipe
        for name, recipe in recipes.items():
            results[f"{name}_seconds_per_clip"] = extraction(recipe, arguments.clips, clock)
    if arguments.json:
        print(json.dumps(results))
    else:
        for name, value in results.items():
            print(f"{name:28} {round(value, 2) if isinstance(value, float) else value}")


if __name__ == "__main__":
    main()
