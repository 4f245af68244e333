"""Choosing a part of a dataset, and MSVD's two names for each clip."""

import re
from dataclasses import replace
from pathlib import Path

from clipsay.datasets.clip import Clip
from clipsay.datasets.json_layouts import is_json, json_records
from clipsay.datasets.messages import counted, first_few, opened, quote
from clipsay.datasets.names import NameIndex, every_name, stem
from clipsay.datasets.records import gather
from clipsay.datasets.text_layouts import numbered_lines, table_records
from clipsay.errors import DatasetError

_MSVD_SPLITS = {"train": range(1, 1201), "val": range(1201, 1301), "test": range(1301, 1971)}
_MSVD_NAME = re.compile(r"vid(\d{1,4})")
_SPELLINGS = {
    "training": "train",
    "valid": "val",
    "validate": "val",
    "validation": "val",
    "testing": "test",
}


def with_other_names(clips: list[Clip], mapping: Path) -> list[Clip]:
    """Gives each clip the name that stands beside its own in a two-column file."""
    other: dict[str, str] = {}
    with opened(mapping) as text:
        for number, line in numbered_lines(text):
            names = [name.strip(' "') for name in _two_columns(line)]
            if len(names) != 2:
                raise DatasetError(f"line {number}: expected two names, found {quote(line)}")
            for name, twin in (names, names[::-1]):
                if other.setdefault(stem(name), twin) != twin:
                    raise DatasetError(f"line {number}: {quote(name)} has another name above")
        if not other:
            raise DatasetError("holds no names")

    def twins(clip: Clip) -> dict[str, None]:
        return dict.fromkeys(other[key] for key in map(stem, every_name(clip)) if key in other)

    return [replace(clip, aliases=(*clip.aliases, *twins(clip))) for clip in clips]


def _two_columns(line: str) -> list[str]:
    cells = re.split("[\t,;]", line)
    return [cell for cell in cells if cell.strip()] if len(cells) > 1 else line.split()


def select(clips: list[Clip], split: str, *, source: Path, msvd: bool) -> list[Clip]:
    """The clips of a split that they name, of MSVD's standard one, or of a file of ids."""
    wanted = _standard(split)
    named = dict.fromkeys(clip.split for clip in clips if clip.split)
    if msvd and not named and wanted in _MSVD_SPLITS:
        chosen = [clip for clip in clips if _msvd_number(clip) in _MSVD_SPLITS[wanted]]
        if not chosen:
            raise DatasetError(f"{source}: no clip is in MSVD's {wanted} split")
        return chosen
    if chosen := [clip for clip in clips if clip.split and _standard(clip.split) == wanted]:
        return chosen
    if Path(split).is_file():
        return _listed(clips, Path(split))
    offer = f"it names {first_few(named, 8)}" if named else "it names none (MSVD's need --ids)"
    raise DatasetError(f"{source}: {quote(split)} is neither a file of ids nor a split; {offer}")


def _standard(split: str) -> str:
    return _SPELLINGS.get(split.casefold(), split.casefold())


def _msvd_number(clip: Clip) -> int:
    matches = (_MSVD_NAME.fullmatch(stem(name)) for name in every_name(clip))
    return next((int(match[1]) for match in matches if match), 0)


def _listed(clips: list[Clip], listing: Path) -> list[Clip]:
    index = NameIndex(((clip.id, *every_name(clip)), at) for at, clip in enumerate(clips))
    with opened(listing) as text:
        records = json_records(text) if is_json(text) else table_records(text)
        if records is None:
            names = [line for _, line in numbered_lines(text)]
        else:
            names = [clip.id for clip in gather(records, listing.parent, merge=True)]
        if not names:
            raise DatasetError("holds no ids")
        found = {name: index.find([name])[1] for name in names}
        if absent := [name for name, places in found.items() if not places]:
            raise DatasetError(counted(absent, "id", "of no clip in the dataset"))
        videos = {name: {clips[at].video for at in places} for name, places in found.items()}
        if ambiguous := [name for name in videos if len(videos[name]) > 1]:
            raise DatasetError(counted(ambiguous, "id", "with an ambiguous stem"))
    return [clips[at] for at in sorted({at for places in found.values() for at in places})]
