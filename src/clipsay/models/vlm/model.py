"""A model folder's writer and checker, which share one language model."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from threading import Lock, Thread
from typing import get_args

from safetensors import SafetensorError
from safetensors.numpy import load_file

from clipsay.checking.checker import Checker
from clipsay.checking.evidence import EvidenceExtractor
from clipsay.errors import ClipsayError, ModelError
from clipsay.features.extractor import Features
from clipsay.features.pictures import Scene
from clipsay.features.recipe import Recipe
from clipsay.graphs import Array, Engine
from clipsay.models.vlm.drafting import Drafter
from clipsay.models.vlm.language import LanguageModel, is_converted
from clipsay.models.vlm.reading import Reader, Reading
from clipsay.models.vlm.rules import Bans
from clipsay.models.vlm.tuning import Tuning
from clipsay.models.vlm.writer import VlmWriter
from clipsay.runtime.config import ModelConfig, Style
from clipsay.runtime.folder import CONFIG, WEIGHTS, ModelFolder
from clipsay.runtime.network import group

_BRIEF_BEAM = 3  # It is worth 5 CIDEr.


class Vlm:
    """Each part is loaded when it is first needed."""

    def __init__(self, recipe: Recipe, engine: Engine) -> None:
        assert recipe.pictures
        self._matcher, self._engine = recipe.streams["appearance"].backbone.name, engine
        self._base = recipe.pictures.name
        self._loading = Lock()
        self._language: LanguageModel | None = None

    @property
    def language(self) -> LanguageModel:
        with self._loading:
            self._language = self._language or LanguageModel(self._base, self._engine)
        return self._language

    def preload(self) -> None:
        """While the first clip is decoded. A download or a fault is left to the caller's thread."""

        def load() -> None:
            with suppress(ClipsayError):
                if is_converted(self._base, self._engine):
                    self.language  # noqa: B018

        if not self._language:
            Thread(target=load).start()

    @cached_property
    def reader(self) -> Reader:
        return Reader(self.language)

    @cached_property
    def evidence(self) -> EvidenceExtractor:
        return EvidenceExtractor(self.language, self._matcher, self._engine)

    @cached_property
    def check(self) -> Checker:
        return Checker(self.evidence)

    def look(self, features: Features) -> Reading | Scene:
        """What `check` takes."""
        scene = Scene.of(features.streams)
        return scene if scene.blank else self.reader(scene)

    def writer(self, folder: ModelFolder, beam: int | None) -> VlmWriter:
        try:
            weights = load_file(folder.path / WEIGHTS)
        except SafetensorError:
            weights = {}
        if not all(self.language.fits(group(name, weights)) for name in adapters(folder.config)):
            cause = f"is damaged, or is not of the model in {CONFIG}"
            raise ModelError(f"{folder.path / WEIGHTS}: {cause}")
        return VlmWriter(self.drafters(weights, folder.config, beam), self.check)

    def drafters(
        self, weights: dict[str, Array], config: ModelConfig, beam: int | None = None
    ) -> Callable[[Style, bool], Drafter]:
        @cache
        def drafter(style: Style, is_taught: bool) -> Drafter:
            if is_taught and style not in config.taught:
                return drafter(style, False)
            adapter = self.language.prepared(group(adapter_name(style, is_taught), weights))
            width = beam or max(config.search.beam, _BRIEF_BEAM if style == "brief" else 1)
            search = config.search.model_copy(update={"beam": width})
            tuning = Tuning(config.taught[style]) if is_taught else None
            return Drafter(self.language, self.reader, self._bans, adapter, style, search, tuning)

        return drafter

    @cached_property
    def _bans(self) -> Bans:
        return Bans(self.language)


def adapter_name(style: Style, is_taught: bool) -> str:
    return f"taught_{style}" if is_taught else style


def adapters(config: ModelConfig) -> list[str]:
    """A user's adapter stands beside the one that it began as, which other clips still get."""
    return [*get_args(Style), *(adapter_name(style, True) for style in config.taught)]
