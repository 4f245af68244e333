"""What a training run's folder records."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import FiniteFloat, TypeAdapter

from clipsay.datasets.messages import opened
from clipsay.errors import DatasetError
from clipsay.training.run import LOG, REQUEST

_DEEPEST = 3  # An experiment leaves runs/NAME/VARIANT/SEED.
_ALWAYS_LOGGED = {"epoch", "loss", "cider", "seconds", "kept"}
_EPOCHS = TypeAdapter(list[dict[str, FiniteFloat]])


@dataclass(frozen=True)
class Run:
    folder: Path
    settings: Mapping[str, str]  # By dotted key.
    log: Sequence[Mapping[str, float]]  # For each epoch.

    @property
    def kept(self) -> Mapping[str, float]:
        """The epoch whose model is in the folder."""
        return next(record for record in self.log if record["epoch"] == self.log[-1]["kept"])

    @property
    def best(self) -> Mapping[str, float]:
        """The epoch with the highest CIDEr. Training does not keep one that came too early."""
        return max(self.log, key=lambda record: record["cider"])

    @property
    def strategy(self) -> str:
        return self.settings.get("training.strategy", "unknown strategy").replace("_", " ")


def find_runs(folder: Path) -> list[Run]:
    """The folder's own run, and those below it. A run counts once it has finished an epoch."""
    logs = sorted(log for depth in range(_DEEPEST + 1) for log in folder.glob("*/" * depth + LOG))
    return [_read(log.parent) for log in logs if log.with_name(REQUEST).is_file()]


def differences(runs: Sequence[Run]) -> dict[str, list[str]]:
    """Each run's value of the settings that the runs which have them disagree on."""
    keys = dict.fromkeys(key for run in runs for key in run.settings)
    return {
        key: [run.settings.get(key, "") for run in runs]
        for key in keys
        if len({run.settings[key] for run in runs if key in run.settings}) > 1
    }


def _read(folder: Path) -> Run:
    with opened(folder / REQUEST) as text:
        try:
            settings = dict(_flattened(json.loads(text)))
        except ValueError as error:
            raise DatasetError("not the settings that `clipsay train` writes") from error
    with opened(folder / LOG) as text:
        try:
            log = _EPOCHS.validate_python(list(map(json.loads, text.strip().splitlines())))
        except ValueError:
            log = []
        is_whole = log and not any(_ALWAYS_LOGGED - record.keys() for record in log)
        if not is_whole or log[-1]["kept"] not in (record["epoch"] for record in log):
            raise DatasetError("not the log that `clipsay train` writes, with a line an epoch")
    return Run(folder, settings, log)


def _flattened(value: Any, *keys: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flattened(inner, *keys, key)
    else:
        yield ".".join(keys), value if isinstance(value, str) else json.dumps(value)
