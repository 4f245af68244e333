"""From datasets and a config to a model folder."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

import torch
from accelerate import Accelerator

from clipsay.backbones.graphs import Device
from clipsay.datasets import Clip
from clipsay.errors import DatasetError, UsageError
from clipsay.features.store import Store
from clipsay.models.folder import ModelFolder
from clipsay.progress import notice
from clipsay.storage import cache_key
from clipsay.training.checks import check, extract, without_blanks
from clipsay.training.config import RunConfig
from clipsay.training.hardware import make_accelerator
from clipsay.training.loop import fit
from clipsay.training.run import Record, Run
from clipsay.training.setup import TrainingData, TrainingSetup
from clipsay.training.splits import set_aside
from clipsay.training.validation import validate

# On fewer clips than this, CIDEr is mostly luck, and may favour an epoch that cannot yet write.
_ENOUGH_CLIPS, _STEPS_TO_WRITE = 10, 200


def train(
    clips: Sequence[Clip],
    validation: Sequence[Clip] | None,
    config: RunConfig,
    output: Path,
    store: Store,
    *,
    device: Device = "cpu",
    start: ModelFolder | None = None,
    trackers: Sequence[str] = (),
    text: Sequence[Clip] = (),
    withheld: Sequence[Clip] = (),
) -> None:
    """Fine-tunes `start`, if there is one. With no `validation`, some clips are set aside.

    What `text` says of the `withheld` clips is not learnt.
    """
    if text and not config.network.learns_from_text:
        raise UsageError("--text: only the grounded preset, on video, learns from text alone")
    config = config.pinned()
    if start and not config.network.can_be_finetuned:
        raise UsageError(f"--from: a {config.network.architecture} model cannot be fine-tuned")
    if not start and (default := config.network.default_start(config.recipe)):
        start = ModelFolder.open(default)
    accelerator = make_accelerator(device, config.training.mixed_precision, trackers, output)
    clips, validation = without_blanks(clips), without_blanks(validation or ())
    predicts = config.network.learns_from_uncaptioned
    captioned = validation if predicts and any(c.captions for c in clips) else clips + validation
    check(captioned, clips + validation, store, start.config.widths if start else {})
    if not validation and len(clips) < config.network.min_clips_for_validation:
        notice(f"Training on all {len(clips)} clips, which are too few to set any aside.")
        validation = clips[:_ENOUGH_CLIPS]
    elif not validation:
        clips, validation = set_aside(clips, "validation")
    if len(validation) < 2:
        raise DatasetError("validation needs at least two clips, as CIDEr does")

    text = _unseen(text, [*clips, *validation, *without_blanks(withheld)])
    data = TrainingData(clips, validation, store, config, start, text)
    run = Run(output, _request(data))
    if run.finished:
        notice(f"{output}: already trained.")
        return
    with run.held() if accelerator.is_main_process else nullcontext():
        _learn(data, run, accelerator)


def _learn(data: TrainingData, run: Run, accelerator: Accelerator) -> None:
    config, validation = data.config, data.validation
    with accelerator.local_main_process_first():  # The others then find the features cached.
        extract([*data.clips, *validation], data.store)
    torch.manual_seed(config.training.seed % 2**64)
    setup: TrainingSetup = resolve_name(config.network.training_setup)(data)
    score = partial(validate, clips=validation, write=setup.write)
    if accelerator.is_main_process:
        run.attach(setup.files)
    trusted_after = _STEPS_TO_WRITE if len(validation) < _ENOUGH_CLIPS else 0
    fit(setup, score, config.training, run, accelerator, trusted_after)
    # A process that exits straight after a collective can abort, and the launcher then kills the
    # first one while it is still saving.
    accelerator.wait_for_everyone()
    accelerator.end_training()


def _request(data: TrainingData) -> Record:
    return data.config.model_dump(mode="json") | {
        "training set": _fingerprint(data.clips, data.store),
        "validation set": _fingerprint(data.validation, data.store),
        "text": cache_key(*(repr(clip.captions) for clip in data.text)),
        "starting model": data.start and data.start.digest,
    }


def _unseen(text: Sequence[Clip], clips: Sequence[Clip]) -> list[Clip]:
    """Without the captions of clips that come with video, which would leak into their scores."""
    known = {frozenset(clip.captions) for clip in clips}
    names = {clip.video.stem for clip in clips if clip.video}.union(*(c.names for c in clips))
    unseen = [
        clip
        for clip in without_blanks(text)
        if clip.captions and frozenset(clip.captions) not in known and names.isdisjoint(clip.names)
    ]
    if left_out := len(text) - len(unseen):
        notice(f"--text: leaving out {left_out} clips that the dataset has, or that are blank.")
    return unseen


def _fingerprint(clips: Sequence[Clip], store: Store) -> str:
    return cache_key(*(repr((c.id, c.category, c.captions, store.fingerprint(c))) for c in clips))
