"""Running ONNX graphs, without torch."""

import ctypes
import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar
from weakref import WeakKeyDictionary

from clipsay.arrays import Array, Floats
from clipsay.cores import cores
from clipsay.errors import ModelError, UsageError, first_line

# ONNX Runtime otherwise reports to its makers. It reads this when imported, here or in a child.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

Owner = TypeVar("Owner")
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
        self._path, self._device, self._threads, self._spins = path, device, threads, spins
        self._opened = self._open()
        self._inputs = [port.name for port in self._session.get_inputs()]
        self._outputs = [port.name for port in self._session.get_outputs()]
        after_fork(self, Graph._abandon)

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

    @property
    def _session(self) -> Any:
        self._opened = self._opened or self._open()
        return self._opened

    def _open(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = self._threads or cores()
        # Sessions take turns, so an idle one must not spin on a core that the next one needs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.add_session_config_entry("session.intra_op.allow_spinning", str(int(self._spins)))
        provider = "CPUExecutionProvider"
        if self._device == "cuda":
            provider = "CUDAExecutionProvider"
            with redirect_stdout(sys.stderr):  # It prints what it cannot find.
                onnxruntime.preload_dlls()  # Pip's CUDA libraries are on no search path.
        try:
            # A fallback would print to standard output, and carry on without the GPU.
            session = onnxruntime.InferenceSession(
                self._path, options, providers=[provider], enable_fallback=False
            )
        except Exception as error:  # ONNX Runtime's exceptions share no narrower base.
            cause = first_line(error) or type(error).__name__
            raise ModelError(f"{self._path}: cannot load: {cause}") from error
        if provider not in session.get_providers():
            raise ModelError("cuda: ONNX Runtime could not start on a GPU")
        return session

    def _abandon(self) -> None:
        """Freeing the session would wait for its threads, so it is given an owner for ever."""
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._opened))
        self._opened = None


def after_fork(owner: Owner, reset: Callable[[Owner], None]) -> None:
    """A forked child inherits `owner`, but none of its threads. It starts with `reset(owner)`."""
    _resets[owner] = reset


def _reset_all() -> None:
    for owner, reset in list(_resets.items()):  # The list keeps all alive until each is reset.
        reset(owner)


_resets = WeakKeyDictionary[Any, Callable[[Any], None]]()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_all)
