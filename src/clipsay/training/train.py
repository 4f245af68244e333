"""From datasets and a config to a model folder."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import torch
from accelerate import Accelerator

from clipsay.datasets import Clip
from clipsay.errors import DatasetError, UsageError
from clipsay.features.store import Store
from clipsay.graphs import Device
from clipsay.progress import notice
from clipsay.runtime.config import BoundarySettings, GroundedSettings, VlmSettings
from clipsay.runtime.folder import BUNDLED, ModelFolder
from clipsay.storage import cache_key
from clipsay.training.adapting import adapter_course
from clipsay.training.checks import check, extract, without_blanks
from clipsay.training.config import RunConfig
from clipsay.training.course import Course, Material
from clipsay.training.grounded.course import grounded_course
from clipsay.training.hardware import make_accelerator
from clipsay.training.loop import fit
from clipsay.training.papers import paper_course
from clipsay.training.parts import set_aside
from clipsay.training.run import Record, Run
from clipsay.training.validation import validate

_COURSES: dict[str, Callable[[Material], Course]] = {
    "thvc": paper_course,
    "boundary": paper_course,
    "grounded": grounded_course,
    "vlm": adapter_course,
}

# On fewer clips than this, CIDEr is mostly luck, and may favour an epoch that cannot yet write.
_ENOUGH_CLIPS, _STEPS_TO_WRITE = 10, 200
_FEW_CLIPS = 50  # An adapter learns from so few that each may hold a word of its own.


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
    if text and not isinstance(config.network, GroundedSettings):
        raise UsageError("--text: only the grounded preset, on video, learns from text alone")
    start = start or _bundled_start(config)
    accelerator = make_accelerator(device, config.training.mixed_precision, trackers, output)
    clips, validation = without_blanks(clips), without_blanks(validation or ())
    predicts = isinstance(config.network, BoundarySettings) and config.network.prediction
    captioned = validation if predicts and any(c.captions for c in clips) else clips + validation
    check(captioned, clips + validation, store, start.config.widths if start else {})
    if not validation and isinstance(config.network, VlmSettings) and len(clips) < _FEW_CLIPS:
        notice(f"Training on all {len(clips)} clips, which are too few to set any aside.")
        validation = clips[:_ENOUGH_CLIPS]
    elif not validation:
        clips, validation = set_aside(clips, "validation")
    if len(validation) < 2:
        raise DatasetError("validation needs at least two clips, as CIDEr does")

    text = _unseen(text, [*clips, *validation, *without_blanks(withheld)])
    material = Material(clips, validation, store, config, start, text)
    run = Run(output, _request(material))
    if run.finished:
        notice(f"{output}: already trained.")
        return
    with run.held() if accelerator.is_main_process else nullcontext():
        _learn(material, run, accelerator)


def _bundled_start(config: RunConfig) -> ModelFolder | None:
    """The default preset goes on from the bundled adapters, where they fit."""
    if not isinstance(config.network, VlmSettings) or config.network.scratch:
        return None
    bundled = ModelFolder.open(BUNDLED)
    fitting = VlmSettings(style=config.network.style)
    if (config.recipe.pictures, config.network) == (bundled.config.recipe.pictures, fitting):
        return bundled
    notice("Starting from the base model alone: the bundled adapters do not fit these settings.")
    return None


def _learn(material: Material, run: Run, accelerator: Accelerator) -> None:
    config, validation = material.config, material.validation
    with accelerator.local_main_process_first():  # The others then find the features cached.
        extract([*material.clips, *validation], material.store)
    torch.manual_seed(config.training.seed % 2**64)
    course = _COURSES[config.network.architecture](material)
    score = partial(validate, clips=validation, write=course.write)
    if accelerator.is_main_process:
        run.attach(course.files)
    trusted_after = _STEPS_TO_WRITE if len(validation) < _ENOUGH_CLIPS else 0
    fit(course, score, config.training, run, accelerator, trusted_after)
    accelerator.end_training()


def _request(material: Material) -> Record:
    return material.config.model_dump(mode="json") | {
        "training set": _fingerprint(material.clips, material.store),
        "validation set": _fingerprint(material.validation, material.store),
        "text": cache_key(*(repr(clip.captions) for clip in material.text)),
        "starting model": material.start and material.start.digest,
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
