"""Matrix products through oneDNN on x86 CPUs.

For full precision torch calls MKL, which leaves an AMD CPU's AVX-512 unused and is half as fast.
"""

import torch
from torch import Tensor
from torch.backends.cpu import get_cpu_capability
from torch.nn import functional

_HAS_ONEDNN = torch.backends.mkldnn.is_available() and "AVX" in get_cpu_capability()  # type: ignore[no-untyped-call]


def product(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`rows @ weight.T + bias`, of one dtype, and without a gradient."""
    if not (_HAS_ONEDNN and rows.is_cpu and rows.dtype == torch.float32):
        return functional.linear(rows, weight, bias)
    result: Tensor = torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")
    return result


def padded(rows: Tensor) -> Tensor:
    """With rows of zeros, up to one of a few counts: oneDNN compiles a kernel for each shape."""
    step = 8 if len(rows) <= 128 else 32
    missing = -len(rows) % step if rows.is_cpu else 0
    return functional.pad(rows, (0, 0, 0, missing)) if missing else rows
