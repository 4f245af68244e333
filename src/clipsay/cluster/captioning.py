"""Captions written on a cluster."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace

from clipsay.backbones.graphs import Device
from clipsay.cluster.mapping import Worker, mapped
from clipsay.datasets import Clip
from clipsay.results import Caption, Failure, Results


def caption_on(
    address: str,
    make_worker: Callable[[], Worker[list[Caption | Failure]]],
    clips: Sequence[Clip],
    device: Device,
) -> Generator[Results, None, None]:
    """For each clip in turn, its results."""
    with closing(mapped(make_worker, clips, address, device)) as each:
        for clip, results in zip(clips, each, strict=True):
            yield (_as_named(clip, result) for result in results)


def _as_named(clip: Clip, result: Caption | Failure) -> Caption | Failure:
    """With the path as the user wrote it, where the worker saw an absolute one."""
    if result.video is None:
        return result
    if isinstance(result, Failure):
        result = replace(result, error=result.error.replace(result.video, str(clip.video), 1))
    return replace(result, video=str(clip.video))
