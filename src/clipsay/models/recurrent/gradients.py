"""Layers that may run once for each word, and whose weights' gradients are summed once for all.

Autograd would write out a whole gradient at every word and add it to the last. With a hundred rows
or fewer, that traffic costs as much as the products. Inside `deferred_gradients`, a layer only
records its inputs and its outputs' gradients, and one large product at the end gives the same sum.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd import Function
from torch.nn import functional

from clipsay.models.recurrent.products import padded, product


class _Linear:
    """One layer's uses in one forward pass."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        device = weight.device.type
        mixed = torch.is_autocast_enabled(device)
        self.dtype = torch.get_autocast_dtype(device) if mixed else weight.dtype
        self.weight = weight.detach().to(self.dtype)
        self.bias = None if bias is None else bias.detach().to(self.dtype)
        self.records: list[tuple[Tensor, Tensor]] = []  # Each use's inputs and outputs' gradients.

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """What to record of the inputs, and the outputs."""
        inputs = inputs.to(self.dtype)
        return inputs, product(padded(inputs), self.weight, self.bias)[: len(inputs)]

    def backward(self, gradient: Tensor) -> Tensor:
        """The inputs' gradient."""
        return product(padded(gradient), self.weight.T)[: len(gradient)]

    def gradients(self, inputs: Tensor, gradients: Tensor) -> tuple[Tensor, Tensor | None]:
        """Of the weight and the bias."""
        weight = product(padded(gradients).T, padded(inputs).T)
        return weight, None if self.bias is None else gradients.sum(0)


class _Embedding(_Linear):
    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        return inputs, functional.embedding(inputs, self.weight)

    def gradients(self, inputs: Tensor, gradients: Tensor) -> tuple[Tensor, None]:
        exact = gradients.to(torch.promote_types(self.dtype, torch.float32))
        return exact.new_zeros(self.weight.shape).index_add_(0, inputs, exact), None


class _Use(Function):
    """Autograd runs `_SumGradients` after it, since that gave it its `anchor`."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, anchor: Tensor, layer: _Linear) -> Tensor:
        ctx.layer = layer
        ctx.inputs, outputs = layer.forward(inputs.detach())
        return outputs

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, None, None]:
        ctx.layer.records.append((ctx.inputs, gradient))
        return ctx.layer.backward(gradient) if ctx.needs_input_grad[0] else None, None, None


class _SumGradients(Function):
    @staticmethod
    def forward(ctx: Any, weight: Tensor, bias: Tensor | None, layer: _Linear) -> Tensor:
        ctx.layer = layer
        return weight.new_zeros(())

    @staticmethod
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor | None, ...]:
        inputs, gradients = map(torch.cat, zip(*ctx.layer.records, strict=True))
        ctx.layer.records.clear()
        return *ctx.layer.gradients(inputs, gradients), None


# For each weight that has been used: its anchor, and its layer.
_DEFERRED: ContextVar[dict[Tensor, tuple[Tensor, _Linear]] | None] = ContextVar(
    "deferred", default=None
)


@contextmanager
def deferred_gradients() -> Iterator[None]:
    token = _DEFERRED.set({})
    try:
        yield
    finally:
        _DEFERRED.reset(token)


def _deferred(
    kind: type[_Linear], inputs: Tensor, weight: Tensor, bias: Tensor | None = None
) -> Tensor | None:
    """The layer's outputs, or None if gradients are not being deferred."""
    layers = _DEFERRED.get()
    if layers is None or not torch.is_grad_enabled():
        return None
    if weight not in layers:
        layer = kind(weight, bias)
        layers[weight] = _SumGradients.apply(weight, bias, layer), layer  # type: ignore[no-untyped-call]
    axes = inputs.shape if kind is _Embedding else inputs.shape[:-1]
    outputs: Tensor = _Use.apply(inputs.flatten(0, len(axes) - 1), *layers[weight])  # type: ignore[no-untyped-call]
    return outputs.view(*axes, -1) if len(axes) > 1 else outputs


def step_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    outputs = _deferred(_Linear, inputs, weight, bias)
    return functional.linear(inputs, weight, bias) if outputs is None else outputs


class StepLinear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return step_linear(input, self.weight, self.bias)


class StepEmbedding(nn.Embedding):
    def forward(self, input: Tensor) -> Tensor:
        outputs = _deferred(_Embedding, input, self.weight)
        return super().forward(input) if outputs is None else outputs
