"""The course of both papers' models: each clip's streams, with its own captions."""

from functools import partial

import numpy as np
import torch

from clipsay.models.heads import Standardise
from clipsay.models.loading import build_captioner
from clipsay.runtime.config import ModelConfig
from clipsay.text.tokens import tokenize
from clipsay.text.vocabulary import Vocabulary
from clipsay.training.course import Course, Material
from clipsay.training.examples import Example
from clipsay.training.labels import clip_labels, label_names

_STATISTICS_CLIPS = 500


def paper_course(material: Material) -> Course:
    clips, store, config = material.clips, material.store, material.config
    sentences = [[tokenize(text)[: config.search.max_words] for text in c.captions] for c in clips]
    vocabulary = Vocabulary.build(
        (s for clip in sentences for s in clip), config.training.min_count
    )
    labels = list(map(clip_labels, clips))
    examples = [
        Example(partial(store.__getitem__, clip), list(map(vocabulary.encode, captions)), named)
        for clip, captions, named in zip(clips, sentences, labels, strict=True)
    ]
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
    return Course(captioner, examples, store.__getitem__)
