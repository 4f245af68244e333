"""Folders of ONNX graphs, each made once by a child process that may import torch."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from clipsay.backbones.export import CANNOT_WRITE
from clipsay.caching import DAY, code_digest, file_checksum, report_unusable, size_limit
from clipsay.errors import ClipsayError, ModelError
from clipsay.progress import notice
from clipsay.storage import atomic, cache_dir, cache_key, writing

_EXPORTER = "backbones/export", "backbones/rotation.py", "backbones/tokenising.py"
_CHECKSUMS = "checksums.json"


@dataclass(frozen=True)
class Conversion:
    name: str  # For messages.
    job: str  # The module whose `export` converts.
    identity: str  # All that the graphs depend on, besides the exporter's code.
    arguments: Callable[[], dict[str, Any]]  # Of `export`. It may download, so it is called late.
    is_current: Callable[[], bool] = lambda: True  # Whether the weights are still `identity`'s.

    def is_done(self) -> bool:
        return self._found() is not None

    def folder(self) -> Path:
        """The graphs, converted now if they are missing or damaged."""
        if found := self._found():
            with suppress(OSError):
                os.utime(found)  # For `_evict`.
            return found
        arguments = json.dumps(self.arguments())
        try:
            return self._convert_into(cache_dir() / "graphs", arguments)
        except ModelError:
            raise
        except ClipsayError as error:
            report_unusable(str(error).rpartition("cannot write: ")[2])
        if not _temporary:
            with writing("the temporary folder"):
                _temporary.append(TemporaryDirectory(prefix="clipsay-"))
        return self._convert_into(Path(_temporary[0].name), arguments)

    @property
    def key(self) -> str:
        return cache_key(code_digest(*_EXPORTER), self.job, self.identity)

    def _found(self) -> Path | None:
        homes = [cache_dir() / "graphs", *(Path(each.name) for each in _temporary)]
        return next(filter(_is_intact, (home / self.key for home in homes)), None)

    def _convert_into(self, home: Path, arguments: str) -> Path:
        from filelock import FileLock

        folder = home / self.key
        with writing(home):
            home.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.with_suffix(".lock")):
                if not _is_intact(folder):
                    for abandoned in home.glob(f".*.{folder.name}"):  # By a kill.
                        shutil.rmtree(abandoned, ignore_errors=True)
                    if folder.exists():
                        notice(f"clipsay: {folder}: damaged or unreadable, so it is made again")
                        shutil.rmtree(folder)
                    _evict(home)
                    with atomic(folder) as draft:
                        draft.mkdir()
                        _run_exporter(self.name, [self.job, arguments, str(draft)])
                        if not self.is_current():
                            raise ModelError(f"{self.name}: its files changed; load it again")
                        seal(draft)
        return folder


_temporary: list[TemporaryDirectory[str]] = []  # Holds graphs that the cache could not take.


def seal(folder: Path) -> None:
    """Records each file's checksum, and gives it the usual mode: ONNX makes weights private."""
    checksums = {path.name: file_checksum(path) for path in folder.iterdir()}
    (folder / _CHECKSUMS).write_text(json.dumps(checksums))
    for name in checksums:
        shutil.copymode(folder / _CHECKSUMS, folder / name)


def _is_intact(folder: Path) -> bool:
    """Damaged weights load without complaint, so a process reads them through before their use."""
    try:
        expected = json.loads((folder / _CHECKSUMS).read_bytes())
        found = {name: file_checksum(folder / name) for name in expected}
    except (OSError, ValueError):
        return False
    return bool(found == expected)


def _evict(home: Path) -> None:
    """The longest unused folders beyond the size limit. One used this week may be in use now."""
    room = size_limit()
    with suppress(OSError):  # Another process is evicting too.
        used = {folder: folder.stat().st_mtime for folder in home.iterdir() if folder.is_dir()}
        for folder in sorted(used, key=used.__getitem__, reverse=True):
            room -= sum(path.stat().st_size for path in folder.iterdir())
            if room < 0 and used[folder] < time.time() - 7 * DAY:
                shutil.rmtree(folder)


def _run_exporter(name: str, arguments: list[str]) -> None:
    from rich.console import Console
    from rich.text import Text

    started = time.monotonic()
    notice(f"Converting {name}, once...")
    # The child's input ends when this process does, however that happens, and then it stops.
    theirs, ours = os.pipe()
    with os.fdopen(theirs), os.fdopen(ours, "w"), Console(stderr=True).status(Text(name)):
        # -P keeps the user's current folder off the child's import path.
        child = subprocess.run(
            [sys.executable, "-P", "-m", "clipsay.backbones.export", *arguments],
            stdin=theirs,
            capture_output=True,
            text=True,
            errors="replace",
        )
    cause = child.stderr.strip().rpartition("\n")[2]
    if child.returncode == CANNOT_WRITE:
        raise OSError(cause)
    if child.returncode < 0:
        raise ModelError(f"{name}: cannot convert: killed by signal {-child.returncode}")
    if child.returncode:
        raise ModelError(f"{name}: cannot convert: {cause}")
    notice(f"Converted {name} in {time.monotonic() - started:.0f} s.")
