"""What an architecture is given to learn from, and what it makes of that for the loop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from clipsay.datasets import Clip
from clipsay.features.store import Store
from clipsay.models.captioner import Captioner
from clipsay.runtime.protocol import Arrays
from clipsay.training.config import RunConfig
from clipsay.training.examples import Example


@dataclass(frozen=True)
class Material:
    """Checked: `store` has the features of every clip."""

    clips: Sequence[Clip]
    validation: Sequence[Clip]
    store: Store
    config: RunConfig
    start: Captioner | None = None  # The model to fine-tune.


@dataclass(frozen=True)
class Course:
    captioner: Captioner
    examples: Sequence[Example]
    streams: Callable[[Clip], Arrays]  # What the captioner reads of a validation clip.
