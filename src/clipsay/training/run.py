"""A run's folder: what was asked, how far it got, and the best model so far."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import safe_open
from safetensors.torch import save

from clipsay.errors import TrainingError
from clipsay.models.captioner import Tensors
from clipsay.storage import atomic

REQUEST, LOG, CHECKPOINT = "run.json", "log.jsonl", "checkpoint.safetensors"

Record = dict[str, Any]


class Run:
    def __init__(self, folder: Path, request: Record) -> None:
        """`request` is all that decides the result. A folder only ever holds one request's run."""
        self.folder, self._request = folder, request
        if (folder / REQUEST).is_file():
            if changed := _differences(json.loads((folder / REQUEST).read_bytes()), request):
                raise TrainingError(
                    f"{folder}: holds a run with another {changed[0]}; choose another --output"
                )
        elif folder.is_file() or any(not p.name.startswith(".") for p in folder.glob("*")):
            raise TrainingError(f"{folder}: is not empty and holds no run; choose another --output")

    @property
    def finished(self) -> bool:
        return (self.folder / LOG).is_file() and not (self.folder / CHECKPOINT).is_file()

    def restore(self) -> tuple[Tensors, list[Record]]:
        """The tensors and the log of the last whole epoch; both empty for a new run."""
        if not (self.folder / CHECKPOINT).is_file():
            return {}, []
        with safe_open(self.folder / CHECKPOINT, "pt") as file:
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            return tensors, json.loads(file.metadata()["log"])

    def begin(self) -> None:
        for draft in self.folder.glob(f".*.{CHECKPOINT}"):  # Left by a kill, and large.
            draft.unlink()
        self._write(REQUEST, json.dumps(self._request, indent=1).encode())

    def attach(self, files: Mapping[str, bytes]) -> None:
        """The parts of the model that are finished before its first epoch."""
        self.begin()
        for name, content in files.items():
            self._write(name, content)

    def save(self, tensors: Tensors, log: list[Record]) -> None:
        """The checkpoint carries the log, so that a kill between the two files loses nothing."""
        self._write(CHECKPOINT, save(tensors, {"log": json.dumps(log)}))
        self._write_log(log)

    def finish(self, log: list[Record]) -> None:
        self._write_log(log)
        (self.folder / CHECKPOINT).unlink()

    def _write_log(self, log: list[Record]) -> None:
        self._write(LOG, "".join(f"{json.dumps(record)}\n" for record in log).encode())

    def _write(self, name: str, content: bytes) -> None:
        with atomic(self.folder / name) as draft:
            draft.write_bytes(content)


def _differences(old: Record, new: Record) -> list[str]:
    found = []
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            found += [f"{key}.{inner}" for inner in _differences(old[key], value)]
        elif old.get(key) != value:
            found.append(key)
    return found
