"""Layers that run once for each word, and whose weights' gradients are summed once for them all.

Autograd would write out a whole gradient at every word and add it to the last. With a hundred rows
or fewer, that traffic costs as much as the products. Inside `deferred_gradients`, a layer only
records its inputs and its outputs' gradients, and one large product at the end gives the same sum.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd import Function
from torch.nn import functional

# From a weight, its inputs and its outputs' gradients, to its own gradient.
GradientFn = Callable[[Tensor, Tensor, Tensor], Tensor]
Records = list[tuple[Tensor, Tensor]]  # Each use's inputs, and its outputs' gradients.


class _Record(Function):
    """The identity. Autograd runs `_SumGradients` after it, since that gave it its `anchor`."""

    @staticmethod
    def forward(
        ctx: Any, outputs: Tensor, anchor: Tensor, inputs: Tensor, records: Records
    ) -> Tensor:
        ctx.inputs, ctx.records = inputs, records
        return outputs

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        ctx.records.append((ctx.inputs, gradient))
        return gradient, None, None, None


class _SumGradients(Function):
    @staticmethod
    def forward(ctx: Any, weight: Tensor, gradient_fn: GradientFn, records: Records) -> Tensor:
        ctx.weight, ctx.gradient_fn, ctx.records = weight, gradient_fn, records
        return weight.new_zeros(())

    @staticmethod
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor, None, None]:
        inputs, gradients = map(torch.cat, zip(*ctx.records, strict=True))
        ctx.records.clear()
        return ctx.gradient_fn(ctx.weight, inputs, gradients), None, None


class _DeferredWeight:
    """One weight's uses in one forward pass."""

    def __init__(self, weight: Tensor, gradient_fn: GradientFn) -> None:
        self._records: Records = []
        self._anchor = _SumGradients.apply(weight, gradient_fn, self._records)  # type: ignore[no-untyped-call]
        device = weight.device.type
        mixed = torch.is_autocast_enabled(device)
        # Autocast keeps no copy of a detached weight, and would convert it at every word.
        self.weight = weight.detach().to(
            torch.get_autocast_dtype(device) if mixed else weight.dtype
        )

    def record(self, inputs: Tensor, outputs: Tensor) -> Tensor:
        recorded: Tensor = _Record.apply(outputs, self._anchor, inputs.detach(), self._records)  # type: ignore[no-untyped-call]
        return recorded


_DEFERRED: ContextVar[dict[Tensor, _DeferredWeight] | None] = ContextVar("deferred", default=None)


@contextmanager
def deferred_gradients() -> Iterator[None]:
    """Within it, the layers below take one row for each sentence, with no other leading axis."""
    token = _DEFERRED.set({})
    try:
        yield
    finally:
        _DEFERRED.reset(token)


def _deferred(weight: Tensor, gradient_fn: GradientFn) -> _DeferredWeight | None:
    weights = _DEFERRED.get()
    if weights is None or not torch.is_grad_enabled():
        return None
    if weight not in weights:
        weights[weight] = _DeferredWeight(weight, gradient_fn)
    return weights[weight]


def _product(weight: Tensor, inputs: Tensor, gradients: Tensor) -> Tensor:
    return gradients.T @ inputs.to(gradients.dtype)


def _scatter(weight: Tensor, tokens: Tensor, gradients: Tensor) -> Tensor:
    return torch.zeros_like(weight).index_add_(0, tokens, gradients.to(weight.dtype))


def step_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if deferred := _deferred(weight, _product):
        return deferred.record(inputs, functional.linear(inputs, deferred.weight, bias))
    return functional.linear(inputs, weight, bias)


class StepLinear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return step_linear(input, self.weight, self.bias)


class StepEmbedding(nn.Embedding):
    def forward(self, input: Tensor) -> Tensor:
        if deferred := _deferred(self.weight, _scatter):
            return deferred.record(input, functional.embedding(input, deferred.weight))
        return super().forward(input)
