"""What an architecture is given to learn from, and what it makes of that for the loop."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from clipsay.datasets import Clip
from clipsay.features.store import Store
from clipsay.models.captioner import Trainable
from clipsay.runtime.folder import ModelFolder
from clipsay.training.config import RunConfig
from clipsay.training.examples import Example
from clipsay.training.objectives import Objective


@dataclass(frozen=True)
class Material:
    """Checked: `store` has the features of every clip."""

    clips: Sequence[Clip]
    validation: Sequence[Clip]
    store: Store
    config: RunConfig
    start: ModelFolder | None = None  # The model to fine-tune.
    text: Sequence[Clip] = ()  # Captions without video.


@dataclass(frozen=True)
class Course:
    captioner: Trainable
    examples: Sequence[Example]
    write: Callable[[Any], list[str]]  # A caption for each validation clip.
    files: Mapping[str, bytes] = field(default_factory=dict)  # The rest of the model's folder.
    practice: Callable[[Any], Objective] | None = None  # For the run's last epochs.
