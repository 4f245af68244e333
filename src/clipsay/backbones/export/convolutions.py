"""A ResNet's convolutions in int8, with bytes passing from each one to the next."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnx
from onnxruntime import quantization
from torch import nn
from torch.nn.utils import fuse_conv_bn_weights

from clipsay.arrays import Array

_EPSILON = 1e-5  # Of a batch norm.


def fold_norms(model: nn.Module) -> None:
    """Each batch norm goes into the convolution before it."""
    layers: list[Any] = [part for part in model.modules() if hasattr(part, "normalization")]
    for layer in layers:
        convolution, norm = layer.convolution, layer.normalization
        statistics = norm.running_mean, norm.running_var, _EPSILON
        convolution.weight, convolution.bias = fuse_conv_bn_weights(
            convolution.weight, None, *statistics, norm.weight, norm.bias
        )
        layer.normalization = nn.Identity()


class _Once(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, inputs: Mapping[str, Array]) -> None:
        self._inputs = iter([inputs])

    def get_next(self) -> Mapping[str, Array] | None:
        return next(self._inputs, None)


def quantise_convolutions(path: Path, scope: str, inputs: Mapping[str, Array]) -> None:
    """In the nodes whose names hold `scope`. Each tensor's step fits its range for `inputs`."""
    graph = onnx.load(path)
    for stored in path.parent.glob(f"{path.name}*"):  # The new graph holds its own weights.
        stored.unlink()
    quantization.quantize_static(
        graph,
        path,
        _Once(inputs),
        op_types_to_quantize=["Conv", "Add", "Relu", "MaxPool"],
        nodes_to_quantize=[node.name for node in graph.graph.node if scope in node.name],
        activation_type=quantization.QuantType.QUInt8,
        per_channel=True,
        reduce_range=True,  # Without VNNI, sums of 8-bit products saturate at 16 bits.
    )
