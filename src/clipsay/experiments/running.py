"""Trains every variant with every seed, captions the test sets, and writes the table."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from clipsay.datasets import Clip
from clipsay.errors import DatasetError
from clipsay.experiments.catalogue import Experiment, Variant
from clipsay.experiments.tables import report
from clipsay.features.store import Store
from clipsay.graphs import Device
from clipsay.metrics.suite import System, Truth
from clipsay.models.loading import load_captioner
from clipsay.progress import notice
from clipsay.runtime.folder import ModelFolder
from clipsay.storage import atomic, cache_key
from clipsay.training.checks import check, without_blanks
from clipsay.training.config import RunConfig
from clipsay.training.parts import Parts, set_aside
from clipsay.training.train import train
from clipsay.training.validation import write_captions


@dataclass(frozen=True)
class Bench:
    """What all of an experiment's runs share."""

    config: RunConfig
    store: Store
    output: Path
    seeds: int = 3
    device: Device = "cpu"


def run_experiment(
    experiment: Experiment, parts: Parts, tests: Mapping[str, Sequence[Clip]], bench: Bench
) -> str:
    """Gives the tables, as Markdown. Finished runs and captions are not made again."""
    clips, validation = parts.training, parts.validation
    tests = ({"the test split": parts.test} if parts.test else {}) | dict(tests)
    if not tests:
        clips, aside = set_aside(clips, "testing")
        tests = {"clips set aside": aside}
        validation = validation and [clip for clip in validation if clip not in aside]
    if validation is None:
        clips, validation = set_aside(clips, "validation")
    for name, test in tests.items():
        _check_test(name, test, clips[0], bench.store)

    first = bench.config.training.seed
    folders: dict[Variant, list[Path]] = {variant: [] for variant in experiment.variants}
    for seed in range(first, first + bench.seeds):
        for variant in experiment.variants:
            folder = bench.output / variant.run / f"seed-{seed}"
            if not any(folder in each for each in folders.values()):
                notice(f"{variant.label}, seed {seed}:")
                config = bench.config.with_changes([*variant.changes, f"training.seed={seed}"])
                train(clips, validation, config, folder, bench.store, device=bench.device)
            folders[variant].append(folder)

    text = (
        f"# {experiment.title}\n\nTraining clips: {len(clips)}. Seeds: {bench.seeds}. "
        "Means, with 95% intervals over seeds and test clips.\n"
    )
    for name, test in tests.items():
        captions = {
            variant: [_captions(folder, variant.beam, test, bench) for folder in runs]
            for variant, runs in folders.items()
        }
        tables = report(experiment, captions, Truth([clip.captions for clip in test]))
        text += f"\n## On {name} ({len(test)} clips)\n\n{tables}"
    return text


def _check_test(name: str, test: Sequence[Clip], trained_on: Clip, store: Store) -> None:
    """Before any run starts. Its features must be as wide as those of a clip that is trained on."""
    if len(test) < 2:
        raise DatasetError(f"{name}: a test set needs at least two clips, as CIDEr does")
    check([], [trained_on], store, {})
    widths = {stream: rows.shape[1] for stream, rows in store[trained_on].items()}
    check(without_blanks(test), test, store, widths)


def _captions(folder: Path, beam: int | None, test: Sequence[Clip], bench: Bench) -> System:
    """They are kept in the run's folder, where `clipsay evaluate` can read them."""
    model = ModelFolder.open(folder)
    beam = beam or model.config.search.beam
    key = cache_key(model.digest, *(clip.id + bench.store.fingerprint(clip) for clip in test))
    path = folder / f"captions-{key[:8]}-beam-{beam}.jsonl"
    if not path.is_file():
        captioner = load_captioner(model).to(bench.device)
        written = write_captions(captioner, test, bench.store.__getitem__, beam)
        rows = ({"id": clip.id, "caption": text} for clip, text in zip(test, written, strict=True))
        with atomic(path) as draft:
            draft.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return System([json.loads(line)["caption"] for line in path.read_text().splitlines()])
