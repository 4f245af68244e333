"""The time and memory of a command, or of a server, with all the processes that it starts."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from unittest.mock import patch

import psutil

from clipsay.storage import cache_dir

CLIPSAY = sys.executable, "-m", "clipsay"

_LOOK = 0.02  # Seconds between looks at memory.
_LOOKS_A_LISTING = 10  # Finding a process's children takes longer than a look.


@dataclass(frozen=True)
class Run:
    output: str
    wall: float
    cpu: float
    megabytes: float

    def __str__(self):
        return f"{self.wall:6.1f} s, {self.cpu:6.1f} core-s, {self.megabytes:4.0f} MB"


def timed(job, *arguments):
    began = time.perf_counter()
    result = job(*arguments)
    return time.perf_counter() - began, result


def run(*command):
    """Shows the command's standard error only if it fails."""
    began, cpu, pipe = time.perf_counter(), _children_cpu(), subprocess.PIPE
    process = psutil.Popen(list(map(str, command)), stdout=pipe, stderr=pipe, text=True)
    with peak_megabytes(process) as peak:
        output, errors = process.communicate()
        wall = time.perf_counter() - began
    if process.returncode:
        sys.exit(f"{errors}failed: {' '.join(process.args)}")
    return Run(output, wall, _children_cpu() - cpu, peak.result())


@contextmanager
def peak_megabytes(process):
    """A future of the most that a process and its descendants held together during the block."""
    over = Event()

    def watch():
        peak, family, looks = 0, [process], 0
        while not over.wait(_LOOK):
            with suppress(psutil.Error):
                if (looks := looks + 1) % _LOOKS_A_LISTING == 0:
                    family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
        return peak / 1e6

    with ThreadPoolExecutor(1) as thread:
        try:
            yield thread.submit(watch)
        finally:
            over.set()


@contextmanager
def cold_cache():
    """Has the converted graphs, METEOR's index and the ordinary sentences, but no result."""
    home = cache_dir()
    with tempfile.TemporaryDirectory() as folder:
        for name in ("graphs", "meteor"):
            (home / name).mkdir(parents=True, exist_ok=True)
            Path(folder, name).symlink_to(home / name)
        Path(folder, "texts.sqlite").symlink_to(home / "texts.sqlite")
        with patch.dict(os.environ, CLIPSAY_CACHE=folder):
            yield Path(folder)


def _children_cpu():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
