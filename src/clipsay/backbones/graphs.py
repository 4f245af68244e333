"""ONNX graphs: made once by a child process that may import torch, and run here without it."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from clipsay.arrays import Array, Floats
from clipsay.cores import cores
from clipsay.errors import ModelError, UsageError
from clipsay.progress import notice
from clipsay.storage import atomic, cache_dir, cache_key, writing

# ONNX Runtime otherwise reports to its makers. It reads this when imported, here or in a child.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

EXPORTER_VERSION = "2"  # Part of every graph's key: raise it when a graph would come out otherwise.

Device = Literal["cpu", "cuda"]
Precision = Literal["int8", "float32"]


@dataclass(frozen=True)
class Engine:
    """Where graphs run, and how exactly."""

    device: Device = "cpu"
    precision: Precision = "int8"

    @classmethod
    def choose(cls, device: str = "cpu", precision: str | None = None) -> "Engine":
        """By default int8 on a CPU, and float32 on a GPU, which has no kernels for our int8."""
        if precision not in (None, "int8", "float32"):
            raise UsageError(f"precision {precision!r} is neither 'int8' nor 'float32'")
        if device == "cpu":
            return cls("cpu", "float32" if precision == "float32" else "int8")
        if device != "cuda":
            raise UsageError(f"device {device!r} is neither 'cpu' nor 'cuda'")
        if precision == "int8":
            raise UsageError("int8 runs on the CPU only")

        import onnxruntime

        if "CUDAExecutionProvider" not in onnxruntime.get_available_providers():
            raise ModelError("cuda: needs a GPU, and onnxruntime-gpu in place of onnxruntime")
        return cls("cuda", "float32")


class Graph:
    """One ONNX session, by default on all `cores`."""

    def __init__(
        self, path: Path, device: Device = "cpu", threads: int | None = None, spins: bool = True
    ) -> None:
        """One that runs beside another must not spin between its operators."""
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = threads or cores()
        # Sessions take turns, so an idle one must not spin on a core that the next one needs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.add_session_config_entry("session.intra_op.allow_spinning", str(int(spins)))
        provider = "CUDAExecutionProvider" if device == "cuda" else "CPUExecutionProvider"
        try:
            self._session = onnxruntime.InferenceSession(path, options, providers=[provider])
        except Exception as error:  # ONNX Runtime's exceptions share no narrower base.
            raise ModelError(f"{path}: damaged; delete its folder and it is made again") from error
        if provider not in self._session.get_providers():
            raise ModelError("cuda: ONNX Runtime could not start on a GPU")
        self._inputs = [port.name for port in self._session.get_inputs()]
        self._outputs = [port.name for port in self._session.get_outputs()]

    def __call__(self, inputs: dict[str, Array]) -> dict[str, Array]:
        """Inputs that the graph has no use for, which export prunes, are passed over."""
        outputs = self._session.run(None, {name: inputs[name] for name in self._inputs})
        return dict(zip(self._outputs, outputs, strict=True))

    def fill(self, inputs: dict[str, Array], outputs: dict[str, Floats]) -> None:
        """Writes into `outputs`, which may be inputs too, so that a large one is never copied."""
        binding = self._session.io_binding()
        for name, array in inputs.items():
            binding.bind_cpu_input(name, array)
        for name, array in outputs.items():
            binding.bind_output(name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)
        self._session.run_with_iobinding(binding)


def graph_folder(job: str, identity: str) -> Path:
    return cache_dir() / "graphs" / cache_key(EXPORTER_VERSION, job.rpartition(".")[2], identity)


def exported(name: str, identity: str, job: str, order: Callable[[], str]) -> Path:
    """The cached folder of graphs for `identity`, which the first call converts.

    `job` is the module whose `export` does that.
    `order` downloads what the job needs and gives its argument; it is not called on a hit.
    """
    folder = graph_folder(job, identity)
    if folder.is_dir():
        return folder

    from filelock import FileLock

    argument = order()
    with writing(folder.parent):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not folder.is_dir():
                for abandoned in folder.parent.glob(f".*.{folder.name}"):  # By a kill.
                    shutil.rmtree(abandoned)
                with atomic(folder) as draft:
                    draft.mkdir()
                    _convert(name, [job, argument, str(draft)])
    return folder


def _convert(name: str, arguments: list[str]) -> None:
    from rich.console import Console
    from rich.text import Text

    started = time.monotonic()
    notice(f"Converting {name}, once...")
    with Console(stderr=True).status(Text(name)):
        # -P keeps the user's current folder off the child's import path.
        child = subprocess.run(
            [sys.executable, "-P", "-m", "clipsay.backbones.export", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
    if child.returncode < 0:
        raise ModelError(f"{name}: cannot convert: killed by signal {-child.returncode}")
    if child.returncode:
        cause = child.stderr.strip().rpartition("\n")[2]
        raise ModelError(f"{name}: cannot convert: {cause}")
    notice(f"Converted {name} in {time.monotonic() - started:.0f} s.")
