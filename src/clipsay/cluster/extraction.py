"""Features computed on a cluster, and gathered into this machine's cache for training."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from clipsay.backbones.graphs import Engine
from clipsay.backbones.recipe import Recipe
from clipsay.caching import FileVersion
from clipsay.cluster.mapping import Worker, mapped
from clipsay.datasets import Clip
from clipsay.errors import ClipsayError, VideoError
from clipsay.features.cache import FeatureCache, video_of
from clipsay.features.extractor import Features
from clipsay.features.reader import FeatureReader
from clipsay.progress import notice, track


class _Extracted(NamedTuple):
    """The worker digests the file too, so that the gathering machine reads no video."""

    version: FileVersion
    features: Features


def extract_on(
    address: str, recipe: Recipe, engine: Engine, clips: Sequence[Clip]
) -> list[ClipsayError]:
    """Fills the cache with what it lacks, and gives the errors of the clips that failed."""
    cache, errors = FeatureCache(recipe, engine, keep=True), []
    missing = [clip for clip in clips if not _is_cached(clip, cache)]
    results = mapped(partial(_worker, recipe, engine), missing, address, engine.device)
    for result, clip in zip(track(results, "Extracting", len(missing)), missing, strict=True):
        if isinstance(result, ClipsayError):
            errors.append(result)
            continue
        cache.digests.add(result.version)
        cache.put(cache.key(clip, result.version), result.features)
        if result.features.warning:
            notice(f"clipsay: {clip.video}: {result.features.warning}")
    return errors


def _is_cached(clip: Clip, cache: FeatureCache) -> bool:
    with suppress(VideoError, OSError):
        return video_of(clip) in cache.digests and cache.key_of(clip) in cache
    return False


def _worker(recipe: Recipe, engine: Engine) -> Worker[_Extracted | ClipsayError]:
    reader, cache = FeatureReader(recipe, engine), FeatureCache(recipe, engine)

    def work(clips: list[Clip]) -> Iterator[_Extracted | ClipsayError]:
        versions = {}
        for clip in clips:
            with suppress(VideoError):  # The reader names the cause.
                versions[clip] = cache.version(clip)
        for clip, result in reader.run(clips):
            if isinstance(result, ClipsayError):
                yield result
            elif clip in versions and versions[clip].is_current():
                yield _Extracted(versions[clip], result)
            else:
                yield VideoError(f"{clip.video}: changed while it was read")

    return work
