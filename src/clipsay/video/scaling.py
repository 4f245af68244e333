"""A decoded frame of any kind to a small upright square of ordinary RGB."""

from collections import defaultdict
from fractions import Fraction
from typing import Any

import numpy as np
from av.video.frame import VideoFrame
from av.video.reformatter import ColorTrc, Interpolation, VideoReformatter
from numpy.typing import NDArray

from clipsay.video import hdr
from clipsay.video.footage import Pixels

# FFmpeg widens the bilinear kernel as it shrinks, as Pillow does for the backbones' training.
_FLAGS = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_HDR: dict[int, hdr.ToNits] = {
    ColorTrc.SMPTE2084: hdr.pq_to_nits,
    ColorTrc.ARIB_STD_B67: hdr.hlg_to_nits,
}


class Scaler:
    """Converts the frames of one video."""

    def __init__(self) -> None:
        self._reformatters: dict[int, VideoReformatter] = defaultdict(VideoReformatter)
        self._matrix: NDArray[np.int64] | None = None

    def __call__(self, frame: VideoFrame, size: int) -> Pixels:
        if self._matrix is None:
            self._matrix = _display_matrix(frame)
        to_nits = _HDR.get(frame.color_trc)
        if to_nits:
            return _upright(hdr.to_sdr(to_nits(self._scale(frame, size, "rgb48le"))), self._matrix)
        return _upright(self._scale(frame, size, "rgb24"), self._matrix)

    def _scale(self, frame: VideoFrame, size: int, layout: str) -> NDArray[Any]:
        # FFmpeg scales the two fields of an interlaced frame apart; taking one leaves no combs.
        fields = 2 if frame.interlaced_frame else 1
        scaled = self._reformatters[size].reformat(
            frame, size, size * fields, layout, interpolation=_FLAGS, threads=1
        )
        return scaled.to_ndarray()[::fields]


def shown_aspect(frame: VideoFrame, pixel_aspect: Fraction | None) -> float:
    """Width over height as a player shows the frame, which its square has lost."""
    aspect = float(pixel_aspect or 1) * frame.width / frame.height
    return 1 / aspect if _is_turned(_display_matrix(frame)) else aspect


def _display_matrix(frame: VideoFrame) -> NDArray[np.int64]:
    """[[a, b], [c, d]], which shows the stored point (x, y) at (ax + cy, bx + dy)."""
    data = frame.side_data.get("DISPLAYMATRIX")
    if data is None:
        return np.eye(2, dtype=np.int64)
    return np.frombuffer(bytes(data), np.int32).reshape(3, 3)[:2, :2].astype(np.int64)


def _is_turned(matrix: NDArray[np.int64]) -> bool:
    return bool(abs(matrix[0, 1]) > abs(matrix[0, 0]))


def _upright(pixels: Pixels, matrix: NDArray[np.int64]) -> Pixels:
    (a, b), (c, d) = matrix
    if _is_turned(matrix):
        pixels, a, d = pixels.swapaxes(0, 1), c, b
    return pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
