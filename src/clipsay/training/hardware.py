"""Where a run computes, in what precision, and who is told how it goes."""

import ctypes
import platform
from collections.abc import Sequence
from pathlib import Path

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.state import AcceleratorState
from accelerate.tracking import get_available_trackers

from clipsay.backbones.graphs import Device
from clipsay.errors import TrainingError, UsageError


def make_accelerator(
    device: Device, mixed_precision: str, trackers: Sequence[str] = (), folder: Path | None = None
) -> Accelerator:
    """It spans all the processes that `torchrun` or `accelerate launch` started."""
    if device == "cuda" and not torch.cuda.is_available():
        raise TrainingError("cuda: torch finds no GPU")
    # Accelerate passes over a tracker that is not installed, without a word.
    installed = list(map(str, get_available_trackers()))
    if missing := [name for name in trackers if name not in installed]:
        others = f"; installed: {', '.join(installed)}" if installed else ""
        raise UsageError(f"--track {missing[0]}: not an installed tracker of accelerate's{others}")
    if mixed_precision == "fp16" and device == "cpu":
        raise UsageError("--set mixed_precision=fp16: is for a GPU; a CPU takes bf16")
    _keep_freed_memory()
    AcceleratorState._reset_state()  # Or the first run in a process fixes the precision of all.
    return Accelerator(
        cpu=device == "cpu",
        mixed_precision=_fastest(device) if mixed_precision == "auto" else mixed_precision,
        log_with=list(trackers) or None,
        project_dir=folder,
        # A step of one task leaves the other task's decoder without a gradient.
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
    )


def _keep_freed_memory() -> None:
    """glibc returns large tensors to the system after each step; page faults then cost a tenth."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, libc = -1, -3, ctypes.CDLL(None)  # From malloc.h.
        libc.mallopt(trim_threshold, 2**30)
        libc.mallopt(mmap_threshold, 2**25)  # The most that it accepts.


def _fastest(device: Device) -> str:
    """Without its own instructions, bf16 is emulated, and slower than full precision."""
    if device == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    return "bf16" if torch.cpu._is_avx512_bf16_supported() else "no"
