"""Predictions and references, from files or from memory, brought into step."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from clipsay.datasets import Clip, pair, read_dataset
from clipsay.errors import DatasetError, UsageError
from clipsay.results import Caption, Failure

FilePath = str | os.PathLike[str]
Captions = str | Sequence[str]
Source = FilePath | Mapping[Any, Captions] | Sequence[Captions | Caption | Failure]


def read_references(source: Source, split: str | None, ids: FilePath | None) -> list[Clip]:
    if isinstance(source, str | os.PathLike):
        return read_dataset(Path(source), split=split, ids=None if ids is None else Path(ids))
    if split is not None or ids is not None:
        raise UsageError("split and ids apply only to references in a file")
    return read_clips(source)


def read_clips(source: Source) -> list[Clip]:
    """A file's clips, a mapping's by id, or a list's by place."""
    if isinstance(source, str | os.PathLike):
        return read_dataset(Path(source))
    entries = source.items() if isinstance(source, Mapping) else enumerate(source)
    by_place = not isinstance(source, Mapping)
    return [
        _written(value, key)
        if by_place and isinstance(value, Caption | Failure)
        else Clip(str(key), _captions(key, value))
        for key, value in entries
    ]


def _written(result: Caption | Failure, place: int) -> Clip:
    """As if it had been saved as a JSON line, and read back."""
    clip = Clip(
        result.id or result.video or str(place), video=Path(result.video) if result.video else None
    )
    if isinstance(result, Failure):
        return replace(clip, error=result.error)
    return replace(clip, captions=(result.caption,), start=result.start, end=result.end)


def in_step(
    systems: Sequence[Source], references: Sequence[Clip], subset: bool
) -> tuple[list[Clip], list[list[str]]]:
    """The references that every system has a prediction for, and each system's predictions."""
    paired = [_paired(source, references, subset) for source in systems]
    shared = [clip for _, clip in paired[0].values() if all(clip.id in other for other in paired)]
    if not shared:
        raise DatasetError("the two systems have no clip in common")
    return shared, [[system[clip.id][0] for clip in shared] for system in paired]


def _paired(
    source: Source, references: Sequence[Clip], subset: bool
) -> dict[str, tuple[str, Clip]]:
    predictions = read_clips(source)
    try:
        pairs = pair(predictions, references, subset=subset)
    except DatasetError as error:
        name = os.fspath(source) if isinstance(source, str | os.PathLike) else "predictions"
        raise DatasetError(f"{name}: {error}") from None
    return {reference.id: (prediction.captions[0], reference) for prediction, reference in pairs}


def _captions(key: object, value: object) -> tuple[str, ...]:
    value = value.caption if isinstance(value, Caption) else value
    captions = tuple(value) if isinstance(value, list | tuple) else (value,)
    if not all(isinstance(caption, str) for caption in captions):
        raise DatasetError(f"clip {key!r}: expected a caption or a list of them, not {value!r:.60}")
    return captions
