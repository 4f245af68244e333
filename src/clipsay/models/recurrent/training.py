"""How both papers' models train: each clip's streams, with its own captions."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache, partial

import numpy as np
import torch

from clipsay.datasets import Clip
from clipsay.errors import UsageError
from clipsay.models.config import ModelConfig
from clipsay.models.network import EncoderDecoder
from clipsay.models.recurrent.network import Recurrent
from clipsay.models.recurrent.settings import RecurrentSettings
from clipsay.models.recurrent.strategies import objective_of
from clipsay.models.settings import NetworkSettings
from clipsay.models.weights import build_network, load_network
from clipsay.text.tagging import content_words
from clipsay.text.tokens import caption_words
from clipsay.text.vocabulary import END, Vocabulary
from clipsay.training.examples import Example, Labels
from clipsay.training.setup import TrainingData, TrainingSetup
from clipsay.training.validation import write_captions

# A stream's statistics come from a sample, so that their memory does not grow with the dataset.
_STATISTICS_CLIPS, _STATISTICS_FRAMES = 500, 2000
_MOST_LABELS = 1000  # Of an auxiliary head.


def training_setup(data: TrainingData) -> TrainingSetup:
    clips, store, config = data.clips, data.store, data.config
    most = config.search.max_words

    def sentences(captions: Sequence[str]) -> list[list[str]]:
        return [caption_words(text)[:most] for text in captions]

    captions = (words for clip in clips for words in sentences(clip.captions))
    words = Vocabulary.build(captions, config.training.min_count).words
    has_heads = _has_heads(config.network)
    labels: list[Labels] = [_clip_labels(clip) if has_heads else {} for clip in clips]
    widths = {name: stream.shape[1] for name, stream in sorted(store[clips[0]].items())}
    model = ModelConfig(
        recipe=config.recipe,
        network=config.network,
        search=config.search,
        widths=widths,
        labels=_label_names(labels, widths),
        words=words,
    )
    network = build_network(_extended(model, data.start.config) if data.start else model)
    assert isinstance(network, Recurrent)
    encode = Vocabulary(network.config.words).encode
    examples = [
        Example(partial(store.__getitem__, clip), [*map(encode, sentences(clip.captions))], named)
        for clip, named in zip(clips, labels, strict=True)
    ]
    _initialise_output_bias(network, examples)  # Inherited words then get their own bias back.
    if data.start:
        _inherit(network, load_network(data.start))
    else:
        _standardise(network, data)
    write = partial(write_captions, clips=data.validation, streams=store.__getitem__)
    objective = partial(objective_of, schedule=config.training)
    return TrainingSetup(network, examples, write, objective=objective)


@lru_cache(maxsize=2**14)  # An experiment labels the same clips for each of its runs.
def _clip_labels(clip: Clip) -> Labels:
    """What each stream's auxiliary head should predict (THVC section 3.2)."""
    words = [word for caption in clip.captions for word in content_words(caption)]
    return {
        "appearance": {clip.category} if clip.category else set(),
        "motion": {word.lemma for word in words if word.kind == "action"},
        "object": {word.lemma for word in words if word.kind == "object"},
    }


def _label_names(labels: Sequence[Labels], streams: Collection[str]) -> dict[str, tuple[str, ...]]:
    """Each head's commonest labels. A stream with none, as without categories, gets no head."""
    names = {}
    for stream in streams:
        counts = Counter(label for clip in labels for label in sorted(clip.get(stream, ())))
        if counts:
            names[stream] = tuple(label for label, _ in counts.most_common(_MOST_LABELS))
    return names


def _inherit(network: Recurrent, parent: EncoderDecoder) -> None:
    assert isinstance(parent, Recurrent)
    heads = _has_heads(network.config.network) != _has_heads(parent.config.network)
    if layer := "heads" if heads else network.mismatched_layer(parent):
        raise UsageError(f"--from: the settings change the shape of the model's {layer}")
    network.inherit(parent)


def _has_heads(network: NetworkSettings) -> bool:
    return isinstance(network, RecurrentSettings) and network.has_heads


def _extended(config: ModelConfig, old: ModelConfig) -> ModelConfig:
    """With the old model's streams and heads, and its words and labels after the new ones."""

    def both(new: Sequence[str], known: Sequence[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*new, *known]))

    labels = {name: both(config.labels.get(name, ()), known) for name, known in old.labels.items()}
    words = both(config.words, old.words)
    return config.model_copy(update={"widths": old.widths, "labels": labels, "words": words})


def _standardise(network: Recurrent, data: TrainingData) -> None:
    clips = data.clips[:: -(-len(data.clips) // _STATISTICS_CLIPS)]
    stride = -(-len(clips) * data.config.recipe.frames // _STATISTICS_FRAMES)
    for name, module in network.standardise.items():
        frames = [data.store[clip][name][::stride].copy() for clip in clips]
        module.fit(torch.from_numpy(np.concatenate(frames)))  # type: ignore[operator]


def _initialise_output_bias(network: Recurrent, examples: Sequence[Example]) -> None:
    """To the words' log-frequencies. Learning those would saturate the decoder's first steps."""
    bias = network.vocabulary.bias
    counts = torch.ones(len(bias))
    for example in examples:
        words = [word for caption in example.captions for word in (*caption, END)]
        counts += torch.tensor(words, dtype=torch.long).bincount(minlength=len(bias))
    bias.data.copy_((counts / counts.sum()).log())
