"""Layers that run once for each word, and whose weights' gradients are summed once for them all.

Autograd would write out a whole gradient at every word and add it to the last. With a hundred rows
or fewer, that traffic costs as much as the products. Inside `deferred_gradients`, a layer only
notes its inputs and its outputs' gradients, and one large product at the end gives the same sum.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd import Function
from torch.nn import functional

Rule = Callable[[Tensor, Tensor, Tensor], Tensor]  # (weight, inputs, gradients) to its gradient.
Notes = list[tuple[Tensor, Tensor]]


class _Note(Function):
    """Changes nothing. Its `ticket` makes `_Settle` wait for it."""

    @staticmethod
    def forward(ctx: Any, outputs: Tensor, ticket: Tensor, inputs: Tensor, notes: Notes) -> Tensor:
        ctx.inputs, ctx.notes = inputs, notes
        return outputs

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        ctx.notes.append((ctx.inputs, gradient))
        return gradient, None, None, None


class _Settle(Function):
    @staticmethod
    def forward(ctx: Any, weight: Tensor, rule: Rule, notes: Notes) -> Tensor:
        ctx.weight, ctx.rule, ctx.notes = weight, rule, notes
        return weight.new_zeros(())

    @staticmethod
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor, None, None]:
        inputs, gradients = map(torch.cat, zip(*ctx.notes, strict=True))
        ctx.notes.clear()
        return ctx.rule(ctx.weight, inputs, gradients), None, None


class _Ledger:
    """One weight's uses in one forward pass."""

    def __init__(self, weight: Tensor, rule: Rule) -> None:
        self._notes: Notes = []
        self._ticket = _Settle.apply(weight, rule, self._notes)  # type: ignore[no-untyped-call]
        device = weight.device.type
        mixed = torch.is_autocast_enabled(device)
        # Autocast keeps no copy of a detached weight, and would convert it at every word.
        self.weight = weight.detach().to(
            torch.get_autocast_dtype(device) if mixed else weight.dtype
        )

    def note(self, inputs: Tensor, outputs: Tensor) -> Tensor:
        noted: Tensor = _Note.apply(outputs, self._ticket, inputs.detach(), self._notes)  # type: ignore[no-untyped-call]
        return noted


_LEDGERS: ContextVar[dict[Tensor, _Ledger] | None] = ContextVar("ledgers", default=None)


@contextmanager
def deferred_gradients() -> Iterator[None]:
    """Within it, the layers below take one row for each sentence, with no other leading axis."""
    token = _LEDGERS.set({})
    try:
        yield
    finally:
        _LEDGERS.reset(token)


def _ledger(weight: Tensor, rule: Rule) -> _Ledger | None:
    ledgers = _LEDGERS.get()
    if ledgers is None or not torch.is_grad_enabled():
        return None
    if weight not in ledgers:
        ledgers[weight] = _Ledger(weight, rule)
    return ledgers[weight]


def _product(weight: Tensor, inputs: Tensor, gradients: Tensor) -> Tensor:
    return gradients.T @ inputs.to(gradients.dtype)


def _scatter(weight: Tensor, tokens: Tensor, gradients: Tensor) -> Tensor:
    return torch.zeros_like(weight).index_add_(0, tokens, gradients.to(weight.dtype))


def step_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if ledger := _ledger(weight, _product):
        return ledger.note(inputs, functional.linear(inputs, ledger.weight, bias))
    return functional.linear(inputs, weight, bias)


class StepLinear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return step_linear(input, self.weight, self.bias)


class StepEmbedding(nn.Embedding):
    def forward(self, input: Tensor) -> Tensor:
        if ledger := _ledger(self.weight, _scatter):
            return ledger.note(input, functional.embedding(input, ledger.weight))
        return super().forward(input)
