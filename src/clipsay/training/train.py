"""From datasets and a config to a model folder."""

import random
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator

from clipsay.datasets import Clip
from clipsay.errors import DatasetError
from clipsay.features.store import FeatureStore
from clipsay.graphs import Engine
from clipsay.models.heads import Standardise
from clipsay.models.loading import build_captioner
from clipsay.progress import notice
from clipsay.runtime.config import ModelConfig
from clipsay.storage import cache_key
from clipsay.text.tokens import tokenize
from clipsay.text.vocabulary import Vocabulary
from clipsay.training.config import RunConfig
from clipsay.training.examples import Example
from clipsay.training.labels import clip_labels, label_names
from clipsay.training.loop import fit
from clipsay.training.run import Run
from clipsay.training.validation import validate

_STATISTICS_CLIPS = 500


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

    sentences = [[tokenize(text)[: config.search.max_words] for text in c.captions] for c in clips]
    vocabulary = Vocabulary.build(
        (s for clip in sentences for s in clip), config.training.min_count
    )
    labels = list(map(clip_labels, clips))
    examples = [
        Example(partial(store.__getitem__, clip), list(map(vocabulary.encode, captions)), named)
        for clip, captions, named in zip(clips, sentences, labels, strict=True)
    ]
    torch.manual_seed(config.training.seed)
    captioner = build_captioner(
        ModelConfig(
            recipe=config.recipe,
            network=config.network,
            search=config.search,
            widths={name: store[clips[0]][name].shape[1] for name in config.recipe.streams},
            labels=label_names(labels, config.recipe.streams),
            words=vocabulary.words,
        )
    )
    some = [store[clip] for clip in clips[:: -(-len(clips) // _STATISTICS_CLIPS)]]
    for name, module in captioner.named_modules():
        if isinstance(module, Standardise):
            module.fit(torch.from_numpy(np.concatenate([s[name.split(".")[-1]] for s in some])))
    run.begin()
    score = partial(validate, clips=validation, streams=store.__getitem__)
    fit(captioner, examples, score, config.training, run, Accelerator(cpu=engine.device == "cpu"))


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
