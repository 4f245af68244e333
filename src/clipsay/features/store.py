"""A dataset's features, extracted into the cache and read back one clip at a time."""

from collections.abc import Sequence
from contextlib import closing

from clipsay.datasets import Clip
from clipsay.errors import ClipsayError, VideoError
from clipsay.features.cache import FeatureCache
from clipsay.features.pipeline import Pipeline
from clipsay.features.recipe import Recipe
from clipsay.graphs import Engine, Floats
from clipsay.progress import notice, track


class FeatureStore:
    def __init__(self, recipe: Recipe, engine: Engine) -> None:
        self._recipe, self._engine = recipe, engine
        self._cache = FeatureCache(recipe, engine)

    def extract(self, clips: Sequence[Clip]) -> list[VideoError]:
        """Fills the cache with what it lacks, and gives the errors of the clips that failed."""
        errors = []
        with closing(Pipeline(self._recipe, self._engine)) as pipeline:
            for _, result in track(pipeline.run(clips), "Extracting", len(clips)):
                if isinstance(result, VideoError):
                    errors.append(result)
                elif result.warning:
                    notice(f"clipsay: {result.warning}")
        return errors

    def __getitem__(self, clip: Clip) -> dict[str, Floats]:
        features = clip.video and self._cache.get(self._cache.key(clip.video, clip.start, clip.end))
        if not features:
            raise ClipsayError(f"{clip.id}: its video or the cache changed during the run")
        return features.streams
