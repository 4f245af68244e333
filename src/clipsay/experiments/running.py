"""Trains every variant with every seed, captions the test sets, and writes the table."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from clipsay.backbones.graphs import Device
from clipsay.datasets import Clip
from clipsay.errors import DatasetError, UsageError
from clipsay.experiments.catalogue import Experiment, Variant
from clipsay.experiments.tables import report
from clipsay.features.store import Store
from clipsay.metrics.suite import ReferenceSet, System
from clipsay.models.folder import ModelFolder
from clipsay.models.weights import load_network
from clipsay.progress import notice
from clipsay.storage import atomic, cache_key
from clipsay.training.checks import check, extract, without_blanks
from clipsay.training.config import RunConfig
from clipsay.training.presets import preset
from clipsay.training.splits import Splits, set_aside
from clipsay.training.train import train
from clipsay.training.validation import write_captions


@dataclass(frozen=True)
class Setup:
    """What all of an experiment's runs share."""

    config: RunConfig
    store: Store
    output: Path
    seeds: int = 3
    device: Device = "cpu"


def run_experiment(
    experiment: Experiment, parts: Splits, tests: Mapping[str, Sequence[Clip]], setup: Setup
) -> str:
    """Gives the tables, as Markdown. Finished runs and captions are not made again."""
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise UsageError("an experiment runs in one process; start it without torchrun")
    configs = _configs(experiment, setup.config)
    clips, validation = parts.training, parts.validation
    tests = ({"the test split": parts.test} if parts.test else {}) | dict(tests)
    if not tests:
        clips, aside = set_aside(clips, "testing")
        tests = {"clips set aside": aside}
        validation = validation and [clip for clip in validation if clip not in aside]
    if not validation:
        clips, validation = set_aside(clips, "validation")
    _prepare(tests, [*clips, *validation], setup.store)

    first = setup.config.training.seed
    folders: dict[str, list[Path]] = {run: [] for run in configs}
    for seed in range(first, first + setup.seeds):
        for run, config in configs.items():
            notice(f"{run}, seed {seed}:")
            folders[run].append(folder := setup.output / run / f"seed-{seed}")
            seeded = config.with_changes([f"training.seed={seed}"])
            train(clips, validation, seeded, folder, setup.store, device=setup.device)

    resampled = "seeds and test clips" if setup.seeds > 1 else "test clips, but not over seeds"
    text = (
        f"# {experiment.title}\n\nTraining clips: {len(clips)}. Seeds: {setup.seeds}. "
        f"Means, with 95% intervals over {resampled}.\n"
    )
    if experiment.published:
        search = setup.config.search
        text += (
            f"Our beam is {search.beam}{', with consensus' * search.consensus}. "
            "The paper's rows have its own features and search, and all of a dataset's clips.\n"
        )
    for name, test in tests.items():
        captions = {
            variant: [_captions(each, variant.beam, test, setup) for each in folders[variant.run]]
            for variant in experiment.variants
        }
        truth = ReferenceSet([tuple(filter(str.strip, clip.captions)) for clip in test])
        text += f"\n## On {name} ({_size(test, clips, setup.store)})\n\n"
        text += report(experiment, captions, truth)
    return text


def _configs(experiment: Experiment, base: RunConfig) -> dict[str, RunConfig]:
    """Of each run. Refuses settings under which a row would not be what its label says."""
    wanted, given = preset(experiment.preset).network.architecture, base.network.architecture
    if given != wanted:
        raise UsageError(f"--preset: this experiment is of a {wanted} model, not a {given} one")
    configs, owners = {}, dict[str, Variant]()
    for variant in experiment.variants:
        configs[variant.run] = config = base.with_changes(variant.changes)
        owner = owners.setdefault(config.model_dump_json(), variant)
        if owner.run != variant.run:
            raise UsageError(f'--set: makes "{owner.label}" and "{variant.label}" the same model')
    return configs


def _prepare(tests: Mapping[str, Sequence[Clip]], training: Sequence[Clip], store: Store) -> None:
    """Finds every fault, and then the tests' features, before any run starts."""
    for name, test in tests.items():
        if len(test) < 2:
            raise DatasetError(f"{name}: a test set needs at least two clips, as CIDEr does")
    tested = [clip for test in tests.values() for clip in test]
    check(without_blanks(tested), [*training, *tested], store, {})
    extract(tested, store)


def _size(test: Sequence[Clip], trained_on: Sequence[Clip], store: Store) -> str:
    known = set(map(store.fingerprint, trained_on))
    seen = sum(store.fingerprint(clip) in known for clip in test)
    return f"{len(test)} clips" + (f", of which {seen} were trained on" if seen else "")


def _captions(folder: Path, beam: int | None, test: Sequence[Clip], setup: Setup) -> System:
    """They are kept in the run's folder, where `clipsay evaluate` can read them."""
    model = ModelFolder.open(folder)
    beam = beam or model.config.search.beam
    key = cache_key(model.digest, *(clip.id + setup.store.fingerprint(clip) for clip in test))
    path = folder / f"captions-{key[:8]}-beam-{beam}.jsonl"
    if not path.is_file():
        captioner = load_network(model).to(setup.device)
        written = write_captions(captioner, test, setup.store.__getitem__, beam)
        rows = ({"id": clip.id, "caption": text} for clip, text in zip(test, written, strict=True))
        with atomic(path) as draft:
            draft.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return System([json.loads(line)["caption"] for line in path.read_text().splitlines()])
