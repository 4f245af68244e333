"""The course of both papers' models: each clip's streams, with its own captions."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch

from clipsay.errors import UsageError
from clipsay.models.captioner import Captioner
from clipsay.models.loading import build_captioner, load_captioner
from clipsay.models.recurrent import Recurrent
from clipsay.runtime.config import ModelConfig, NetworkSettings, ThvcSettings
from clipsay.text.vocabulary import END, Vocabulary
from clipsay.training.course import Course, Material
from clipsay.training.examples import Example
from clipsay.training.labels import Labels, clip_labels, label_names
from clipsay.training.validation import write_captions
from clipsay.training.words import caption_words

# A stream's statistics come from a sample, so that their memory does not grow with the dataset.
_STATISTICS_CLIPS, _STATISTICS_FRAMES = 500, 2000


def paper_course(material: Material) -> Course:
    clips, store, config = material.clips, material.store, material.config
    most = config.search.max_words

    def sentences(captions: Sequence[str]) -> list[list[str]]:
        return [caption_words(text)[:most] for text in captions]

    everything = (words for clip in clips for words in sentences(clip.captions))
    words = Vocabulary.build(everything, config.training.min_count).words
    has_heads = _has_heads(config.network)
    labels: list[Labels] = [clip_labels(clip) if has_heads else {} for clip in clips]
    widths = {name: stream.shape[1] for name, stream in sorted(store[clips[0]].items())}
    model = ModelConfig(
        recipe=config.recipe,
        network=config.network,
        search=config.search,
        widths=widths,
        labels=label_names(labels, widths),
        words=words,
    )
    captioner = build_captioner(_grown(model, material.start.config) if material.start else model)
    assert isinstance(captioner, Recurrent)
    encode = Vocabulary(captioner.config.words).encode
    examples = [
        Example(partial(store.__getitem__, clip), [*map(encode, sentences(clip.captions))], named)
        for clip, named in zip(clips, labels, strict=True)
    ]
    _expect_common_words(captioner, examples)  # A model's own words then get its bias back.
    if material.start:
        _inherit(captioner, load_captioner(material.start))
    else:
        _standardise(captioner, material)
    write = partial(write_captions, clips=material.validation, streams=store.__getitem__)
    return Course(captioner, examples, write)


def _inherit(captioner: Recurrent, parent: Captioner) -> None:
    assert isinstance(parent, Recurrent)
    heads = _has_heads(captioner.config.network) != _has_heads(parent.config.network)
    if unlike := "heads" if heads else captioner.unlike(parent):
        raise UsageError(f"--from: the settings change the shape of the model's {unlike}")
    captioner.inherit(parent)


def _has_heads(network: NetworkSettings) -> bool:
    return isinstance(network, ThvcSettings) and network.heads


def _grown(config: ModelConfig, old: ModelConfig) -> ModelConfig:
    """With the old model's streams and heads, and its words and labels after the new ones."""

    def both(new: Sequence[str], known: Sequence[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*new, *known]))

    labels = {name: both(config.labels.get(name, ()), known) for name, known in old.labels.items()}
    words = both(config.words, old.words)
    return config.model_copy(update={"widths": old.widths, "labels": labels, "words": words})


def _standardise(captioner: Recurrent, material: Material) -> None:
    clips = material.clips[:: -(-len(material.clips) // _STATISTICS_CLIPS)]
    stride = -(-len(clips) * material.config.recipe.frames // _STATISTICS_FRAMES)
    for name, module in captioner.standardise.items():
        frames = [material.store[clip][name][::stride].copy() for clip in clips]
        module.fit(torch.from_numpy(np.concatenate(frames)))  # type: ignore[operator]


def _expect_common_words(captioner: Recurrent, examples: Sequence[Example]) -> None:
    """Otherwise the first hundreds of steps saturate the decoder to learn how common words are."""
    bias = captioner.vocabulary.bias
    counts = torch.ones(len(bias))
    for example in examples:
        words = [word for caption in example.captions for word in (*caption, END)]
        counts += torch.tensor(words, dtype=torch.long).bincount(minlength=len(bias))
    bias.data.copy_((counts / counts.sum()).log())
