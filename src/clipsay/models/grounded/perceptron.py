"""The small networks that weigh the evidence for a concept."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Perceptron:
    """Its weights are arrays, or tensors while it learns: the operators below suit both."""

    inner: Any  # (inputs, hidden)
    inner_bias: Any
    outer: Any  # (hidden,)
    outer_bias: Any

    def __call__(self, inputs: Any) -> Any:
        """Log-odds."""
        return (inputs @ self.inner + self.inner_bias).clip(min=0) @ self.outer + self.outer_bias
