"""Clips through a pool of Ray Data actors, in order, with retries."""

import logging
import math
import pickle
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

from clipsay.backbones.graphs import Device
from clipsay.cluster.connection import connected
from clipsay.datasets import Clip
from clipsay.errors import ClipsayError

Result = TypeVar("Result")
Worker = Callable[[list[Clip]], Iterable[Result]]  # One result for each clip.

_BATCH = 8  # Clips: enough for decoding to overlap the backbones, and little to do again.
_RETRIES = 5  # Of a batch whose worker died. A bad file kills only the worker's decoder.
_MEMORY = 1400 * 2**20


def mapped(
    make_worker: Callable[[], Worker[Result]], clips: Sequence[Clip], address: str, device: Device
) -> Generator[Result, None, None]:
    """Each actor calls `make_worker` once. It sees absolute paths, and takes one core or GPU."""
    if not clips:
        return
    clips = [
        replace(clip, captions=(), video=clip.video and clip.video.absolute()) for clip in clips
    ]
    with connected(address):
        import ray

        try:
            for row in _dataset(make_worker, clips, device).iter_rows():
                if isinstance(results := pickle.loads(row["results"]), ClipsayError):
                    raise results
                yield from results
        except ray.exceptions.RayError as error:
            cause = str(error).strip().rpartition("\n")[2]
            raise ClipsayError(f"the Ray cluster failed: {cause}") from error


def _dataset(make_worker: Callable[[], Worker[Any]], clips: Sequence[Clip], device: Device) -> Any:
    import ray.data

    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    context = ray.data.DataContext.get_current()
    context.execution_options.preserve_order = True
    context.enable_progress_bars = False

    places = max(1, int(ray.cluster_resources().get("GPU" if device == "cuda" else "CPU", 0)))
    size = min(_BATCH, math.ceil(len(clips) / (4 * places)))  # A short job is still spread evenly.
    rows = [{"clips": pickle.dumps(clips[at : at + size])} for at in range(0, len(clips), size)]
    return ray.data.from_items(rows, override_num_blocks=len(rows)).map(
        _Actor,
        fn_constructor_args=[make_worker],
        compute=ray.data.ActorPoolStrategy(
            min_size=1, initial_size=min(places, len(rows)), max_size=len(rows)
        ),
        num_cpus=1,
        num_gpus=int(device == "cuda"),
        memory=_MEMORY,
        max_task_retries=_RETRIES,
    )


class _Actor:
    """Both ends are ours, so rows hold pickles. A fault such as a missing model comes back too."""

    def __init__(self, make_worker: Callable[[], Worker[Any]]) -> None:
        self._worker = cache(make_worker)

    def __call__(self, row: dict[str, bytes]) -> dict[str, bytes]:
        try:
            return {"results": pickle.dumps(list(self._worker()(pickle.loads(row["clips"]))))}
        except ClipsayError as error:
            return {"results": pickle.dumps(error)}
