"""The default model, from its folder."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import get_args

from safetensors import SafetensorError
from safetensors.numpy import load_file

from clipsay.arrays import Arrays, unprefixed
from clipsay.backbones.graphs import Engine
from clipsay.checking.checker import VlmChecker
from clipsay.errors import ModelError
from clipsay.features.extractor import Features
from clipsay.models.base import Captioner
from clipsay.models.config import ModelConfig, Style
from clipsay.models.folder import CONFIG, WEIGHTS, ModelFolder
from clipsay.models.vlm.drafting import BATCH, Drafter
from clipsay.models.vlm.rules import Bans
from clipsay.models.vlm.tuning import Tuning
from clipsay.models.vlm.writer import VlmWriter
from clipsay.results import Caption

_BRIEF_BEAM = 3  # It is worth 5 CIDEr.


class VlmCaptioner(Captioner):
    """It shares its language model, and its reading of the pictures, with the checker."""

    batch_size = BATCH

    def __init__(self, folder: ModelFolder, engine: Engine, beam: int | None) -> None:
        self._folder, self._beam = folder, beam
        self._checker = VlmChecker(folder.config.recipe, engine)

    def write(self, spans: Sequence[Features], style: Style) -> list[Caption]:
        return self._writer.write(spans, style)

    def preload(self) -> None:
        self._checker.preload()

    @property
    def checker(self) -> VlmChecker:
        return self._checker

    @cached_property
    def _writer(self) -> VlmWriter:
        config, path, checker = self._folder.config, self._folder.path / WEIGHTS, self._checker
        try:
            weights = load_file(path)
        except SafetensorError:
            weights = {}
        if not all(checker.language.fits(unprefixed(name, weights)) for name in adapters(config)):
            raise ModelError(f"{path}: is damaged, or is not of the model in {CONFIG}")
        return VlmWriter(drafters(checker, weights, config, self._beam), checker)


def drafters(
    checker: VlmChecker, weights: Arrays, config: ModelConfig, beam: int | None = None
) -> Callable[[Style, bool], Drafter]:
    """For a style, with or without what a user taught it."""
    language = checker.language
    bans = Bans(language)

    @cache
    def drafter(style: Style, is_taught: bool) -> Drafter:
        if is_taught and style not in config.taught:
            return drafter(style, False)
        adapter = language.prepared(unprefixed(adapter_name(style, is_taught), weights))
        width = beam or max(config.search.beam, _BRIEF_BEAM if style == "brief" else 1)
        search = config.search.model_copy(update={"beam": width})
        tuning = Tuning(config.taught[style]) if is_taught else None
        return Drafter(language, checker.read, bans, adapter, style, search, tuning)

    return drafter


def adapter_name(style: Style, is_taught: bool) -> str:
    return f"taught_{style}" if is_taught else style


def adapters(config: ModelConfig) -> list[str]:
    """A user's adapter stands beside the one that it began as, which other clips still get."""
    return [*get_args(Style), *(adapter_name(style, True) for style in config.taught)]
