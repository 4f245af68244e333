"""What a family gives to captioning. Its checker, if it has one, is a `checking.Checker`."""

from collections.abc import Sequence
from typing import Protocol

from clipsay.backbones.graphs import Engine
from clipsay.checking.verdicts import Checker
from clipsay.features.extractor import Features
from clipsay.models.config import Style
from clipsay.models.folder import ModelFolder
from clipsay.results import Caption


class Captioner(Protocol):
    """Making one is quick: it loads its weights when it first writes, which a cache may spare."""

    batch_size: int = 1  # The most spans that `write` is given at once.

    def __init__(self, folder: ModelFolder, engine: Engine, beam: int | None) -> None: ...

    def write(self, spans: Sequence[Features], style: Style) -> list[Caption]:
        """One for each span, with its start and end, and no video's name."""

    def preload(self) -> None:
        """May start to load in the background, while the first clip is decoded."""
        return

    @property
    def checker(self) -> Checker | None:
        """That which gave its words their support. Without one, `check` uses the default."""
        return None
