"""A dataset's features, extracted into the cache and read back one clip at a time."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Protocol

from clipsay.arrays import Floats
from clipsay.backbones.graphs import Engine
from clipsay.backbones.recipe import Recipe
from clipsay.datasets import Clip
from clipsay.errors import ClipsayError, VideoError
from clipsay.features.cache import FeatureCache
from clipsay.features.reader import FeatureReader
from clipsay.progress import notice, track
from clipsay.video import Decoder


class Store(Protocol):
    """Where training finds a clip's streams."""

    def faults(self, clips: Sequence[Clip], widths: Mapping[str, int]) -> list[str]:
        """A quick line for each clip that cannot give streams, of these widths if any are given."""

    def fill(self, clips: Sequence[Clip]) -> list[str]:
        """Does the slow work that reading needs, and gives a line for each clip that it failed."""

    def fingerprint(self, clip: Clip) -> str:
        """Changes when the clip's streams would. Empty if it has none."""

    def __getitem__(self, clip: Clip) -> dict[str, Floats]: ...


class FeatureStore:
    def __init__(self, recipe: Recipe, engine: Engine) -> None:
        self._recipe, self.engine = recipe, engine
        self._cache = FeatureCache(recipe, engine)

    def extract(self, clips: Sequence[Clip]) -> list[ClipsayError]:
        """Fills the cache with what it lacks, and gives the errors of the clips that failed."""
        errors = []
        with closing(FeatureReader(self._recipe, self.engine)) as reader:
            for clip, result in track(reader.run(clips), "Extracting", len(clips)):
                if isinstance(result, ClipsayError):
                    errors.append(result)
                elif result.warning:
                    notice(f"clipsay: {clip.video}: {result.warning}")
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
        return list(map(str, self.extract(clips)))

    def fingerprint(self, clip: Clip) -> str:
        try:
            return self._cache.key_of(clip)
        except VideoError:
            return ""

    def __getitem__(self, clip: Clip) -> dict[str, Floats]:
        if not (features := self._cache.get(self._cache.key_of(clip))):
            raise ClipsayError(f"{clip.id}: its video or the cache changed during the run")
        return features.streams
