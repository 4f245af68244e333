"""Captions written on a cluster."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from clipsay.captioning.results import Caption, Failure, Results
from clipsay.cluster.mapping import Worker, mapped
from clipsay.datasets import Clip
from clipsay.runtime.config import Style

if TYPE_CHECKING:
    from clipsay.captioning.model import Model


def caption_on(
    address: str, model: "Model", clips: Sequence[Clip], style: Style, shots: bool | None
) -> Generator[Results, None, None]:
    """For each clip in turn, its results."""
    make_worker = partial(_worker, model.reloader(), style, shots)
    with closing(mapped(make_worker, clips, address, model.engine.device)) as each:
        for clip, results in zip(clips, each, strict=True):
            yield (_as_named(clip, result) for result in results)


def _worker(
    load: Callable[[], "Model"], style: Style, shots: bool | None
) -> Worker[list[Caption | Failure]]:
    model = load()
    return lambda clips: map(list, model.caption_each(clips, style=style, shots=shots))


def _as_named(clip: Clip, result: Caption | Failure) -> Caption | Failure:
    """With the path as the user wrote it, where the worker saw an absolute one."""
    if result.video is None:
        return result
    if isinstance(result, Failure):
        result = replace(result, error=result.error.replace(result.video, str(clip.video), 1))
    return replace(result, video=str(clip.video))
