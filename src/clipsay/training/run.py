"""A run's folder: what was asked, how far it got, and the best model so far."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from filelock import FileLock, Timeout
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open

from clipsay.errors import TrainingError
from clipsay.models.folder import WEIGHTS, ModelFolder
from clipsay.storage import atomic, writing
from clipsay.training.config import RunConfig

if TYPE_CHECKING:  # Reading a run needs no torch.
    from clipsay.models.network import Tensors

REQUEST, LOG, CHECKPOINT = "run.json", "log.jsonl", "checkpoint.safetensors"

Record = dict[str, Any]
State = Literal["started", "finished", "abandoned"]


class Run:
    def __init__(self, folder: Path, request: Record) -> None:
        """`request` is all that decides the result. A folder only ever holds one request's run."""
        self.folder, self._request = folder, request
        self._attached: list[str] = []
        self.finished = self._inspect()

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keeps other commands out. A run that fails before it has a model frees the folder."""
        lock = FileLock(self.folder / ".lock", timeout=0)
        with writing(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire()
            except Timeout:
                raise TrainingError(f"{self.folder}: another command is training there") from None
        try:
            if self._inspect():
                raise TrainingError(f"{self.folder}: another command has just trained there")
            with self._abandoned_on_failure():
                yield
        finally:
            lock.release()
            Path(lock.lock_file).unlink(missing_ok=True)

    def restore(self) -> tuple["Tensors", list[Record]]:
        """The tensors and the log of the last whole epoch; both empty for a new run."""
        if not self._has(CHECKPOINT):
            return {}, []
        with self._checkpoint("pt") as file:
            # Copies, since Windows will not replace a file that is still mapped.
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
            return tensors, json.loads(file.metadata()["log"])

    def begin(self) -> None:
        for draft in self.folder.glob(f".{'?' * 12}.*.safetensors"):  # Left by a kill, and large.
            draft.unlink()
        self._write_request("started")

    def attach(self, files: Mapping[str, bytes]) -> None:
        """The parts of the model that are finished before its first epoch."""
        self.begin()
        self._attached = list(files)
        for name, content in files.items():
            self._write(name, content)

    def save(self, tensors: "Tensors", log: list[Record]) -> None:
        """The checkpoint carries the log, so that a kill between the two files loses nothing."""
        from safetensors.torch import save

        self._write(CHECKPOINT, save(tensors, {"log": json.dumps(log)}))
        self._write_log(log)

    def finish(self, log: list[Record]) -> None:
        self._write_log(log)
        self._write_request("finished")
        (self.folder / CHECKPOINT).unlink()

    def _inspect(self) -> bool:
        """Whether the run is finished. Refuses a folder that it cannot start or go on in."""
        if not self._has(REQUEST):
            if self.folder.is_file() or any(p.name[0] != "." for p in self.folder.glob("*")):
                raise self._refusal("is not empty and holds no run")
            return False
        if (stored := _read_request(self.folder / REQUEST)) is None:
            raise self._refusal(f"its {REQUEST} is damaged, or is not clipsay's")
        state: State | None = stored.pop("state", None)
        if state == "abandoned":
            return False
        if changed := next(_differences(_with_defaults(stored), self._request), None):
            raise self._refusal(f"holds a run with another {changed}")
        if self._has(LOG):
            ModelFolder.open(self.folder)  # The best epoch so far is nowhere else.
        if self._has(CHECKPOINT):
            with self._checkpoint("numpy"):
                return False
        if self._has(LOG) and state != "finished":
            raise self._refusal(f"holds an unfinished run without its {CHECKPOINT}")
        return state == "finished"

    def _checkpoint(self, framework: str) -> safe_open:
        try:
            return safe_open(self.folder / CHECKPOINT, framework)
        except SafetensorError as error:
            raise self._refusal(f"its {CHECKPOINT} is damaged") from error

    def _refusal(self, cause: str) -> TrainingError:
        usable = self._has(WEIGHTS) and self._has(LOG)
        onward = f", with --from {self.folder} to go on from its model" if usable else ""
        return TrainingError(f"{self.folder}: {cause}; choose another --output{onward}")

    @contextmanager
    def _abandoned_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            if self._has(REQUEST) and not (self._has(WEIGHTS) or self._has(CHECKPOINT)):
                for name in self._attached:
                    (self.folder / name).unlink(missing_ok=True)
                self._write_request("abandoned")
            raise

    def _has(self, name: str) -> bool:
        return (self.folder / name).is_file()

    def _write_request(self, state: State) -> None:
        self._write(REQUEST, json.dumps(self._request | {"state": state}, indent=1).encode())

    def _write_log(self, log: list[Record]) -> None:
        self._write(LOG, "".join(f"{json.dumps(record)}\n" for record in log).encode())

    def _write(self, name: str, content: bytes) -> None:
        with atomic(self.folder / name) as draft:
            draft.write_bytes(content)


def nearest_to_runs(folder: Path, configs: Sequence[RunConfig]) -> RunConfig:
    """The config that is most like a run in `folder`, or in an experiment there; else the first."""
    paths = [*folder.glob(REQUEST), *folder.glob(f"*/seed-*/{REQUEST}")]
    runs = [
        _with_defaults(run)
        for run in map(_read_request, paths)
        if run and run.get("state") != "abandoned"
        if run["network"].get("architecture") == configs[0].network.architecture
    ]

    def distance(config: RunConfig) -> int:
        asked = config.pinned().model_dump(mode="json")
        return min(len([*_differences(run, asked)]) for run in runs)

    return min(configs, key=distance) if runs else configs[0]


def _read_request(path: Path) -> Record | None:
    try:
        stored = json.loads(path.read_bytes())
    except ValueError:
        return None
    is_ours = isinstance(stored, dict) and all(
        isinstance(stored.get(key), dict) for key in ("recipe", "network")
    )
    return stored if is_ours else None


def _with_defaults(request: Record) -> Record:
    """As it would be written today, with the commits and the settings that it does not name."""
    try:
        config = RunConfig.model_validate({key: request.get(key) for key in RunConfig.model_fields})
    except ValidationError:
        return request
    return request | config.pinned().model_dump(mode="json")


def _differences(old: Record, new: Record, within: str = "") -> Iterator[str]:
    """A setting comes with its two values. Those at the top are digests, which tell nothing."""
    for key in new | old:
        was, now = old.get(key), new.get(key)
        if isinstance(was, dict) and isinstance(now, dict):
            yield from _differences(was, now, f"{within}{key}.")
        elif was != now:
            plain = within and not (isinstance(was, dict) or isinstance(now, dict))
            yield within + key + (f" ({json.dumps(was)}, not {json.dumps(now)})" if plain else "")
