"""A dataset's features, extracted into the cache and read back one clip at a time."""

import json
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Protocol

from clipsay.arrays import Floats
from clipsay.backbones import hub
from clipsay.backbones.graphs import Engine
from clipsay.backbones.recipe import Backbone, Recipe
from clipsay.datasets import Clip
from clipsay.errors import ClipsayError, VideoError
from clipsay.features.cache import FeatureCache
from clipsay.features.reader import FeatureReader
from clipsay.progress import notice, track
from clipsay.storage import cache_key
from clipsay.video import Decoder


class Store(Protocol):
    """Where training finds a clip's streams."""

    def faults(self, clips: Sequence[Clip], widths: Mapping[str, int]) -> list[str]:
        """A quick line for each clip that cannot give streams, of these widths if any are given."""

    def fill(self, clips: Sequence[Clip]) -> list[str]:
        """Does the slow work that reading needs, and gives a line for each clip that it failed."""

    def fingerprint(self, clip: Clip) -> str:
        """Changes with the clip's content, and never with our code. Empty if it has no streams."""

    def __getitem__(self, clip: Clip) -> dict[str, Floats]: ...


class FeatureStore:
    def __init__(self, recipe: Recipe, engine: Engine, or_cached: Engine | None = None) -> None:
        """The features of `or_cached` will do instead, if the cache has them for every clip."""
        self._recipe, self.engine, self._or_cached = recipe, engine, or_cached
        self._reader = FeatureReader(recipe, engine, keep=True)
        self._digests: dict[Path, str] = {}  # Of each video, as its fingerprint had it.

    def extract(self, clips: Sequence[Clip]) -> list[ClipsayError]:
        """Fills the cache with what it lacks, and gives the errors of the clips that failed."""
        errors = []
        with closing(self._reader):
            for clip, result in track(self._reader.run(clips), "Extracting", len(clips)):
                if isinstance(result, ClipsayError):
                    errors.append(result)
                elif result.warning:
                    notice(f"clipsay: {clip.video}: {result.warning}")
        self._reader.extractor.unload()
        return errors

    def faults(self, clips: Sequence[Clip], widths: Mapping[str, int]) -> list[str]:
        """Opens each video that is not in the cache. The recipe fixes the widths."""
        faults = []
        with closing(Decoder()) as decoder:
            for clip in clips:
                try:
                    if self._cache.key_of(clip) not in self._cache and clip.video:
                        decoder.duration(clip.video)
                except VideoError as error:
                    faults.append(str(error))
        return faults

    def fill(self, clips: Sequence[Clip]) -> list[str]:
        other, self._or_cached = self._or_cached, None  # Decided once, so that none are mixed.
        if other and not self._has_all(clips, self.engine) and self._has_all(clips, other):
            notice(f"Using the {other.precision} features that are in the cache.")
            self._reader = FeatureReader(self._recipe, other, keep=True)
        return list(map(str, self.extract(clips)))

    def fingerprint(self, clip: Clip) -> str:
        try:
            version = self._cache.version(clip)
        except VideoError:
            return ""
        self._digests[version.path] = version.digest
        return cache_key(self._described, version.digest, repr((clip.start, clip.end)))

    def __getitem__(self, clip: Clip) -> dict[str, Floats]:
        """What the cache has lost since `fill` is extracted again."""
        version = self._cache.version(clip)
        if self._digests.get(version.path, version.digest) != version.digest:
            raise VideoError(f"{clip.video}: changed during the run")
        features = self._cache.get(self._cache.key(clip, version)) or self._reader.features(clip)
        return features.streams

    @property
    def _cache(self) -> FeatureCache:
        assert self._reader.cache
        return self._reader.cache

    def _has_all(self, clips: Sequence[Clip], engine: Engine) -> bool:
        cache = FeatureCache(self._recipe, engine)
        return all(cache.key_of(clip) in cache for clip in clips)

    @cached_property
    def _described(self) -> str:
        """The recipe, as fingerprints have it. Stored runs hold those, so this text is fixed."""

        def described(backbone: Backbone, frames: int) -> str:
            source = name = hub.unpinned(backbone.name)  # A run's recipe has the commit.
            if hub.is_local(name):
                weights = Path(name, "model.safetensors").stat()
                source += f" {weights.st_size} {weights.st_mtime_ns}"
            fields = {"name": name, "size": backbone.size, "burst": backbone.burst}
            settings = json.dumps(fields, separators=(",", ":"), ensure_ascii=False)
            return f"{source} {settings} {frames} {self.engine.precision}"

        recipe = self._recipe
        streams = {
            name: [described(stream.backbone, recipe.frames), stream.output]
            for name, stream in recipe.streams.items()
        }
        pictures = described(recipe.pictures, 1) if recipe.pictures else ""
        return f"2{json.dumps(streams, sort_keys=True)}{pictures}"
