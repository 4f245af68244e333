"""Clips and their captions as batches. Features are read for each batch, never held."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch

from clipsay.arrays import Array, Arrays, stack_streams
from clipsay.errors import DatasetError
from clipsay.models.config import ModelConfig
from clipsay.models.network import Batch
from clipsay.text.vocabulary import END, PAD
from clipsay.training.config import TrainingConfig

Labels = dict[str, set[str]]  # For each stream with an auxiliary head.

# A small dataset is cut into smaller batches, so that an epoch is still enough steps to learn.
_LEAST_STEPS = 16


@dataclass(frozen=True)
class Example:
    streams: Callable[[], Arrays]  # Reads its features.
    captions: Sequence[Sequence[int]]  # Token ids, as from a `Vocabulary`. END is added later.
    labels: Labels = field(default_factory=dict)


def plan_epoch(
    examples: Sequence[Example],
    schedule: TrainingConfig,
    epoch: int,
    uncaptioned_share: float = 0,
    processes: int = 1,
) -> list[list[Example]]:
    """Each caption once, in groups from one clip, in an order set by the seed and the epoch.

    Among those steps come others, `uncaptioned_share` of all, of any clips and no captions.
    Every step has an example for each process.
    """
    random = np.random.default_rng([schedule.seed, epoch])
    groups = []
    for example in examples:
        captions = [example.captions[i] for i in random.permutation(len(example.captions))]
        for at in range(0, len(captions), schedule.captions_per_clip):
            groups.append(replace(example, captions=captions[at : at + schedule.captions_per_clip]))
    if len(groups) < processes:
        raise DatasetError(f"too few captions to share among {processes} processes")
    size = max(processes, min(schedule.clips_per_step, len(groups) // _LEAST_STEPS))
    # A step lasts as long as its longest caption, so groups that hold a long one go together.
    # Lone captions stay shuffled: a step of one length would teach only that length.
    longest = [max(map(len, g.captions)) if len(g.captions) > 1 else 0 for g in groups]
    order = np.lexsort([random.permutation(len(groups)), np.array(longest)])
    chunks = np.array_split(order, len(groups) // size)
    steps = [[groups[i] for i in step] for step in chunks]
    for _ in range(round(len(chunks) * uncaptioned_share / (1 - uncaptioned_share))):
        chosen = random.choice(len(examples), size, replace=size > len(examples))
        steps.append([Example(examples[i].streams, ()) for i in chosen])
    return [steps[i] for i in random.permutation(len(steps))]


def collate(examples: Sequence[Example], config: ModelConfig, device: torch.device) -> Batch:
    streams, mask = stack_streams([example.streams() for example in examples])
    most = max(len(example.captions) for example in examples)
    longest = max((len(caption) for e in examples for caption in e.captions), default=0)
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
