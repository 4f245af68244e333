"""Clips and their captions as batches. Features are read for each batch, never held."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch

from clipsay.graphs import Array
from clipsay.models.captioner import Batch
from clipsay.runtime.config import ModelConfig
from clipsay.runtime.protocol import Arrays
from clipsay.text.vocabulary import END, PAD
from clipsay.training.config import Schedule
from clipsay.training.labels import Labels

# A small dataset is cut into smaller batches, so that an epoch is still enough steps to learn.
_LEAST_STEPS = 16


@dataclass(frozen=True)
class Example:
    streams: Callable[[], Arrays]  # Reads its features.
    captions: Sequence[Sequence[int]]
    labels: Labels = field(default_factory=dict)


def plan_epoch(examples: Sequence[Example], schedule: Schedule, epoch: int) -> list[list[Example]]:
    """Each caption once, in groups from one clip, in an order set by the seed and the epoch."""
    random = np.random.default_rng([schedule.seed, epoch])
    groups = []
    for example in examples:
        captions = [example.captions[i] for i in random.permutation(len(example.captions))]
        for at in range(0, len(captions), schedule.captions_per_clip):
            some = captions[at : at + schedule.captions_per_clip]
            groups.append(Example(example.streams, some, example.labels))
    groups = [groups[i] for i in random.permutation(len(groups))]
    size = max(1, min(schedule.clips_per_step, len(groups) // _LEAST_STEPS))
    return [groups[at : at + size] for at in range(0, len(groups), size)]


def stack_streams(clips: Sequence[Arrays]) -> tuple[Arrays, Array]:
    """The streams of several clips, and the mask of their real frames."""
    streams = {name: np.stack([clip[name] for clip in clips]) for name in clips[0]}
    return streams, np.ones(next(iter(streams.values())).shape[:2], bool)


def collate(examples: Sequence[Example], config: ModelConfig, device: torch.device) -> Batch:
    streams, mask = stack_streams([example.streams() for example in examples])
    most = max(len(example.captions) for example in examples)
    longest = max(len(caption) for example in examples for caption in example.captions)
    captions = np.full((len(examples), most, longest + 1), PAD)
    for row, example in zip(captions, examples, strict=True):
        for words, caption in zip(row, example.captions, strict=False):
            words[: len(caption) + 1] = [*caption, END]
    labels = {
        stream: np.array([[name in e.labels[stream] for name in names] for e in examples], "f4")
        for stream, names in config.labels.items()
    }

    def tensor(array: Array) -> torch.Tensor:
        return torch.as_tensor(array, device=device)

    return Batch(
        {name: tensor(stream) for name, stream in streams.items()},
        tensor(mask),
        tensor(captions),
        {stream: tensor(values) for stream, values in labels.items()},
    )
