"""What a family's `training_setup` is given, and what it gives the training loop."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from torch import nn

from clipsay.datasets import Clip
from clipsay.features.store import Store
from clipsay.models.folder import ModelFolder
from clipsay.models.network import Batch, Tensors, Trainable
from clipsay.training.config import RunConfig
from clipsay.training.examples import Example


class Objective(nn.Module):
    """Teacher forcing: the decoder reads each caption's true words."""

    def __init__(self, network: Trainable) -> None:
        super().__init__()
        self.captioner = network  # Checkpoints store it under this name.

    def forward(self, batch: Batch, epoch: int) -> Tensors:
        terms: Tensors = self.captioner(batch)
        return terms


@dataclass(frozen=True)
class TrainingData:
    """Checked: `store` has the features of every clip."""

    clips: Sequence[Clip]
    validation: Sequence[Clip]
    store: Store
    config: RunConfig
    start: ModelFolder | None = None  # The model to fine-tune.
    text: Sequence[Clip] = ()  # Captions without video.


@dataclass(frozen=True)
class TrainingSetup:
    network: Trainable
    examples: Sequence[Example]
    write: Callable[[Any], list[str]]  # From the network, each validation clip's caption.
    files: Mapping[str, bytes] = field(default_factory=dict)  # The rest of the model's folder.
    objective: Callable[[Any], Objective] = Objective
    self_critical: Callable[[Any], Objective] | None = None  # For the run's last epochs.
