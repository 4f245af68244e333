"""HDR to the colours that the backbones were trained on. Read as they are, they look washed out."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from clipsay.video.footage import Pixels

Signal = NDArray[np.uint16]  # (height, width, 3), with BT.2020's primaries
Light = NDArray[np.float32]  # the same, in nits
ToNits = Callable[[Signal], Light]

_WHITE = 203  # nits of a sheet of paper (BT.2408)
_KNEE = 0.75  # of white; brighter light is compressed, so that highlights keep their shape
_LUMINANCE = np.array([0.2627, 0.6780, 0.0593], np.float32)
_TO_BT709 = np.array(  # BT.2407
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


def pq_to_nits(signal: Signal) -> Light:
    """BT.2100, table 4."""
    root = (signal / np.float32(65535)) ** (32 / 2523)
    ratio = np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)
    return np.asarray(10_000 * ratio ** (16384 / 2610), np.float32)


def hlg_to_nits(signal: Signal) -> Light:
    """BT.2100, table 5, for a display of 1,000 nits."""
    level = signal / np.float32(65535)
    bright = (np.exp((level - 0.55991073) / 0.17883277) + 0.28466892) / 12
    scene = np.where(level <= 0.5, level**2 / 3, bright)
    return np.asarray(1000 * scene * (scene @ _LUMINANCE)[..., None] ** 0.2, np.float32)


def to_sdr(nits: Light) -> Pixels:
    light = np.maximum(nits @ _TO_BT709.T, 0) / _WHITE
    excess = np.maximum(light - _KNEE, 0)
    light = light - excess + (1 - _KNEE) * np.tanh(excess / (1 - _KNEE))
    return np.asarray(255 * light ** (1 / 2.4) + 0.5, np.uint8)  # BT.1886
