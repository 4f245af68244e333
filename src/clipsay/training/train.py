"""From datasets and a config to a model folder."""

import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from accelerate import Accelerator

from clipsay.datasets import Clip
from clipsay.errors import DatasetError
from clipsay.features.store import FeatureStore
from clipsay.graphs import Engine
from clipsay.progress import notice
from clipsay.storage import cache_key
from clipsay.text.tokens import tokenize
from clipsay.training.config import RunConfig
from clipsay.training.course import Course, Material
from clipsay.training.loop import fit
from clipsay.training.papers import paper_course
from clipsay.training.run import Run
from clipsay.training.validation import validate

_COURSES: dict[str, Callable[[Material], Course]] = {
    "thvc": paper_course,
    "boundary": paper_course,
}


def train(
    clips: Sequence[Clip],
    validation: Sequence[Clip] | None,
    config: RunConfig,
    output: Path,
    engine: Engine,
) -> None:
    if validation is None:
        clips, validation = _set_aside(clips)
    data = {"training set": _fingerprint(clips), "validation set": _fingerprint(validation)}
    run = Run(output, config.model_dump(mode="json") | data)
    if run.finished:
        notice(f"{output}: already trained.")
        return
    store = FeatureStore(config.recipe, engine)
    clips, validation = list(map(_without_blanks, clips)), list(map(_without_blanks, validation))
    problems = [f"{clip.id}: has no caption" for clip in [*clips, *validation] if not clip.captions]
    problems += map(str, store.extract([*clips, *validation]))
    if problems:
        raise DatasetError("\n".join(dict.fromkeys(problems)))

    torch.manual_seed(config.training.seed)
    course = _COURSES[config.network.architecture](Material(clips, validation, store, config))
    run.begin()
    score = partial(validate, clips=validation, streams=course.streams)
    accelerator = Accelerator(cpu=engine.device == "cpu")
    fit(course.captioner, course.examples, score, config.training, run, accelerator)


def _without_blanks(clip: Clip) -> Clip:
    return replace(clip, captions=tuple(filter(tokenize, clip.captions)))


def _set_aside(clips: Sequence[Clip]) -> tuple[list[Clip], list[Clip]]:
    count = max(2, len(clips) // 10)  # CIDEr needs two clips.
    if len(clips) <= count:
        raise DatasetError(f"{len(clips)} clips are too few to set some aside; give --val")
    shuffled = random.Random(0).sample(list(clips), len(clips))
    notice(f"Setting {count} of {len(clips)} clips aside for validation.")
    return shuffled[count:], shuffled[:count]


def _fingerprint(clips: Sequence[Clip]) -> str:
    return cache_key(*(repr((c.id, c.start, c.end, c.category, c.captions)) for c in clips))
