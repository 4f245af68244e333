"""Tracing a module to a graph, in full precision or in an int8 that is the same on every CPU."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn

from clipsay.backbones.graphs import Precision


class RowScaled(nn.Module):
    """A linear layer that scales each token to [-1, 1] before the product, and back after it.

    Dynamic quantisation has one scale for a whole tensor, and a few tokens of a transformer are
    hundreds of times larger than the rest, which would all round to zero.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight = nn.Parameter(linear.weight.T.contiguous())
        self.bias = linear.bias

    def forward(self, tokens: Tensor) -> Tensor:
        scale = tokens.abs().amax(-1, keepdim=True).clamp_min(1e-6)
        return (tokens / scale) @ self.weight * scale + self.bias


def save_graph(
    module: nn.Module,
    inputs: Mapping[str, Tensor],
    outputs: Sequence[str],
    path: Path,
    precision: Precision = "float32",
    free_axes: Mapping[str, Sequence[int]] | None = None,
) -> None:
    """Every size is fixed at that of `inputs`, except the `free_axes` of each.

    This int8 suits any module. `int8.quantise` is faster and closer, for those made of `layers`.
    """
    if precision == "int8":
        _scale_rows(module)
    with torch.no_grad():
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            path,
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes={name: list(axes) for name, axes in (free_axes or {}).items()},
            # Tracing takes a third of the time of the dynamo exporter, on every user's first run.
            dynamo=False,
        )
    if precision == "int8":
        # Weights keep to 7 bits: without VNNI, sums of 8-bit products saturate at 16 bits.
        quantize_dynamic(
            path,
            path,
            ["MatMul", "Gather"],
            per_channel=True,
            reduce_range=True,
            use_external_data_format=True,
        )


def set_weights_apart(path: Path) -> None:
    """In a file of their own they are mapped, not parsed: a quarter less memory at start-up."""
    onnx.save(onnx.load(path), path, save_as_external_data=True, location=f"{path.name}.data")


def _scale_rows(module: nn.Module) -> None:
    for parent in list(module.modules()):
        for name in ("fc1", "fc2"):
            if isinstance(linear := getattr(parent, name, None), nn.Linear):
                setattr(parent, name, RowScaled(linear))
