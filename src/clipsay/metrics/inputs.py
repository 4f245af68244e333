"""Predictions and references, from files or from memory, brought into step."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from clipsay.datasets import Clip, is_dataset, read_dataset
from clipsay.datasets.messages import counted
from clipsay.datasets.names import short_names
from clipsay.datasets.segments import Timeline
from clipsay.errors import DatasetError, UsageError
from clipsay.results import Caption, Failure

FilePath = str | os.PathLike[str]
Captions = str | Sequence[str]
Source = FilePath | Mapping[Any, Captions] | Sequence[Captions | Caption | Failure]
Item = TypeVar("Item", Clip, Timeline)


def read_references(source: Source, split: str | None, ids: FilePath | None) -> list[Clip]:
    if isinstance(source, str | os.PathLike):
        mapping = None if ids is None else Path(ids)
        clips = read_dataset(Path(source), split=split, ids=mapping, captioned=True)
        if not any(any(clip.captions) for clip in clips):
            raise DatasetError(f"{os.fspath(source)}: every reference caption is empty")
        return clips
    if split is not None or ids is not None:
        raise UsageError("split and ids apply only to references in a file")
    return read_clips(source)


def require_captions(source: Source, references: Sequence[Clip]) -> None:
    """Pairing would find these too, but as a fault of the predictions."""
    if blank := [clip.id for clip in references if not any(map(str.strip, clip.captions))]:
        fault = counted(blank, "clip", "with no reference caption")
        raise DatasetError(f"{_name(source, 'references')}: {fault}; --subset scores the others")


def read_clips(source: Source) -> list[Clip]:
    """A file's clips, a mapping's by id, or a list's by place."""
    if isinstance(source, str | os.PathLike):
        return read_dataset(Path(source), captioned=True)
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


def other_systems(against: Source | Sequence[Source] | None) -> list[Source]:
    """A list is one system's captions, unless its items can only be systems themselves."""
    if against is None:
        return []
    items: Any = against
    return list(items) if isinstance(items, list | tuple) and _are_systems(items) else [items]


def _are_systems(items: Sequence[Any]) -> bool:
    return all(
        isinstance(item, os.PathLike | Mapping)
        or (isinstance(item, str) and (os.path.isdir(item) or is_dataset(Path(item))))  # noqa: PTH112
        or (isinstance(item, list | tuple) and len(item) > 1)
        for item in items
    )


def system_names(sources: Sequence[Source], given: Sequence[str] | None) -> list[str]:
    """Unless they are given, the least of each file's path that tells it from the others."""
    if given is not None:
        names = [given] if isinstance(given, str) else list(given)
        if not len(set(names)) == len(names) == len(sources):
            raise UsageError(f"expected {len(sources)} different names, one for each system")
        return names
    paths = [
        Path(os.path.abspath(source))  # noqa: PTH100
        if isinstance(source, str | os.PathLike)
        else Path(f"System {number}" if sources[1:] else "Score")
        for number, source in enumerate(sources, 1)
    ]
    bare = [path.with_suffix("") if is_dataset(path) else path for path in paths]
    names = short_names(bare if len(set(bare)) == len(set(paths)) else paths)
    return [f"{name} ({at + 1})" if name in names[:at] else name for at, name in enumerate(names)]


def in_step(
    systems: Sequence[tuple[Source, Sequence[Clip]]],
    pairs_of: Callable[[Sequence[Clip]], Sequence[tuple[Item, Item]]],
) -> tuple[list[Item], list[list[Item]]]:
    """The references that every system has a prediction for, and each system's predictions."""
    paired = []
    for source, clips in systems:
        try:
            pairs = pairs_of(clips)
        except DatasetError as error:
            raise DatasetError(f"{_name(source, 'predictions')}: {error}") from None
        paired.append({reference.id: prediction for prediction, reference in pairs})
    shared = [each for _, each in pairs if all(each.id in system for system in paired)]
    if not shared:
        raise DatasetError("the systems have no clip in common")
    return shared, [[system[each.id] for each in shared] for system in paired]


def _name(source: Source, otherwise: str) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else otherwise


def _captions(key: object, value: object) -> tuple[str, ...]:
    value = value.caption if isinstance(value, Caption) else value
    captions = tuple(value) if isinstance(value, list | tuple) else (value,)
    if not all(isinstance(caption, str) for caption in captions):
        raise DatasetError(f"clip {key!r}: expected a caption or a list of them, not {value!r:.60}")
    return captions
