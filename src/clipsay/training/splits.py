"""Which clips train a model, which choose its epoch, and which it must never see."""

import random
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from clipsay.datasets import Clip, read_dataset
from clipsay.errors import DatasetError
from clipsay.progress import notice

_ROLES = {
    "test": re.compile("test|h[eo]ld.?out", re.I).search,
    "val": re.compile("val|dev", re.I).search,
}
_OPTIONS = {"validation": "--val", "testing": "--test"}
_ENOUGH_VIDEOS = 20  # To set whole ones aside, and still keep nine tenths.


@dataclass(frozen=True)
class Splits:
    training: Sequence[Clip]
    validation: Sequence[Clip] | None  # None if some of the training clips must be set aside.
    test: Sequence[Clip] = ()


def read_splits(
    dataset: Path,
    val: Path | None = None,
    *,
    split: str | None = None,
    val_split: str | None = None,
    ids: Path | None = None,
    videos: Path | None = None,
) -> Splits:
    """Unless `split` asks for it, no clip of a file's test or validation split is trained on."""
    read = partial(_read, ids=ids, videos=videos)
    everything = read(dataset)
    training = read(dataset, split) if split else _in_role(everything, "train")
    if not training:
        named = everything[0].split
        raise DatasetError(f"{dataset}: has no training split; to train on {named}, give --split")
    if val_split:
        validation = read(val or dataset, val_split)
    elif val:
        offered = read(val)
        validation = _in_role(offered, "val") or _in_role(offered, "train") or offered
    else:
        validation = _without(_in_role(everything, "val"), training)
    if val_split and not (val or split):
        training = _without(training, validation)
        if not training:
            raise DatasetError(f"{dataset}: --val-split {val_split} leaves no clip to train on")
    if len(training) < len(everything):
        notice(f"Training on {len(training)} of the {len(everything)} clips in {dataset}.")
    test = _without(_in_role(everything, "test"), [*training, *validation])
    return Splits(training, validation or None, test)


def read_test(path: Path, ids: Path | None = None, videos: Path | None = None) -> list[Clip]:
    """A file's test split, or all of it if it names none."""
    clips = _read(path, ids=ids, videos=videos)
    return _in_role(clips, "test") or clips


def read_text(path: Path) -> list[Clip]:
    """Captions to learn from without video: a dataset's training split."""
    return _in_role(read_dataset(path, captioned=True), "train")


def set_aside(clips: Sequence[Clip], purpose: str) -> tuple[list[Clip], list[Clip]]:
    """The rest, and a tenth of the clips that have captions: the same tenth for every seed.

    Spans of one video stay together, or the model would be scored on footage that it has learnt.
    """
    captioned = [clip for clip in clips if clip.captions]
    videos = defaultdict(list)
    for clip in captioned:
        videos[clip.video or clip.names[0]].append(clip)
    groups = [*videos.values()] if len(videos) >= _ENOUGH_VIDEOS else [[c] for c in captioned]
    count = max(2, len(groups) // 10)  # CIDEr needs two clips.
    if len(groups) <= count:
        advice = f"give {_OPTIONS[purpose]}, which may be the same file"
        raise DatasetError(f"too few clips with captions to set two aside for {purpose}; {advice}")
    aside = [clip for group in random.Random(0).sample(groups, count) for clip in group]
    notice(f"Setting {len(aside)} of {len(clips)} clips aside for {purpose}.")
    return _without(clips, aside), aside


def _in_role(clips: Sequence[Clip], role: str) -> list[Clip]:
    def role_of(clip: Clip) -> str:
        split = clip.split or ""
        if split.casefold().startswith("train"):  # Also "trainval".
            return "train"
        return next((name for name, is_named in _ROLES.items() if is_named(split)), "train")

    return [clip for clip in clips if role_of(clip) == role]


def _without(clips: Sequence[Clip], others: Sequence[Clip]) -> list[Clip]:
    unwanted = set(others)
    return [clip for clip in clips if clip not in unwanted]


def _read(
    path: Path, split: str | None = None, *, ids: Path | None, videos: Path | None
) -> list[Clip]:
    clips = read_dataset(path, split=split, ids=ids, videos=videos, captioned=True)
    if ids is None or any(clip.split for clip in clips):
        return clips
    # MSVD's files name no split: its standard ones follow from each clip's second name.
    splits: dict[str, str] = {}
    for name in ("val", "test"):
        with suppress(DatasetError):  # No clip is in that split.
            splits |= {clip.id: name for clip in read_dataset(path, split=name, ids=ids)}
    return [replace(clip, split=splits.get(clip.id)) for clip in clips]
