"""NumPy types, and the few operations on arrays that every part shares."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float32]
Arrays = dict[str, Array]
Value = TypeVar("Value")


def unit(vectors: Array) -> Floats:
    """Each row scaled to length one; a row of zeros stays so."""
    scaled: Floats = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)
    return scaled


def sigmoid(odds: Array) -> Floats:
    probability: Floats = 1 / (1 + np.exp(-odds.clip(-30, 30)))
    return probability


def stack_streams(clips: Sequence[Arrays], frames: int = 0) -> tuple[Arrays, Array]:
    """Gives the streams and the mask of their real frames.

    A clip with fewer frames than another, or than `frames`, is padded with zeros.
    """
    lengths = np.array([len(next(iter(clip.values()))) for clip in clips])
    longest = max(frames, lengths.max())

    def padded(rows: Array, length: int) -> Array:
        return rows if length == longest else np.pad(rows, [(0, longest - length), (0, 0)])

    streams = {
        name: np.stack([padded(clip[name], n) for clip, n in zip(clips, lengths, strict=True)])
        for name in clips[0]
    }
    return streams, np.arange(longest) < lengths[:, None]


def prefixed(prefix: str, values: dict[str, Value]) -> dict[str, Value]:
    """A graph's inputs and outputs are flat, so those of one group share a prefix."""
    return {f"{prefix}.{name}": value for name, value in values.items()}


def unprefixed(prefix: str, values: dict[str, Value]) -> dict[str, Value]:
    """Undoes `prefixed`."""
    start = f"{prefix}."
    return {name[len(start) :]: value for name, value in values.items() if name.startswith(start)}
