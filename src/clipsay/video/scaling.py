"""A decoded frame of any kind to upright, opaque, ordinary RGB."""

from collections import defaultdict
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
from av.video.format import VideoFormat
from av.video.frame import VideoFrame
from av.video.reformatter import ColorRange, ColorTrc, Interpolation, VideoReformatter
from numpy.typing import NDArray
from PIL import Image

from clipsay.video import hdr
from clipsay.video.footage import Pixels

# FFmpeg widens the bilinear kernel as it shrinks, as Pillow does for the backbones' training.
_FLAGS = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_HDR: dict[int, hdr.ToNits] = {
    ColorTrc.SMPTE2084: hdr.pq_to_nits,
    ColorTrc.ARIB_STD_B67: hdr.hlg_to_nits,
}
# Colour matrices, as H.273 numbers them.
BT709, _BT601, _YCGCO, _BT2020 = 1, 6, 8, 9
_KNOWN = {BT709, 4, 5, _BT601, 7, _YCGCO, _BT2020}
_NEAR_BT2020 = {10, 14}  # constant luminance and ICtCp, which FFmpeg's scaler refuses
_FROM_YCGCO = np.array([[1, 1, 1], [-1, 1, -1], [1, 0, -1]], np.float32)
_LIGHT = 200  # levels of 255; a lighter subject would be lost on white


class Scaler:
    """Converts the frames of one video."""

    def __init__(self, has_alpha: bool = True) -> None:
        """Without `has_alpha`, a frame that is transparent all over is taken to be opaque."""
        self._has_alpha = has_alpha
        self._reformatters: dict[object, VideoReformatter] = defaultdict(VideoReformatter)
        self._matrix: NDArray[np.int64] | None = None
        self._backdrop: str | None = None

    def __call__(self, frame: VideoFrame, width: int, height: int | None = None) -> Pixels:
        """At a size that is measured upright, and by default square."""
        if self._matrix is None:
            self._matrix = display_matrix(frame)
        size = (width, height or width)[:: -1 if is_turned(self._matrix) else 1]
        frame.colorspace = colour_matrix(frame)
        return upright(self._rgb(self._opaque(frame), size), self._matrix)

    def _rgb(self, frame: VideoFrame, size: tuple[int, ...]) -> Pixels:
        if to_nits := _HDR.get(frame.color_trc):
            # Planar: FFmpeg 8.1 garbles packed 16-bit RGB when the height does not change.
            return hdr.to_sdr(to_nits(self._scale(frame, size, "gbrp16le")))
        if frame.colorspace == _YCGCO and not frame.format.is_rgb:
            return self._from_ycgco(frame, size)
        return self._scale(frame, size, "rgb24")

    def _scale(self, frame: VideoFrame, size: tuple[int, ...], layout: str) -> NDArray[Any]:
        # FFmpeg scales the two fields of an interlaced frame apart; taking one leaves no combs.
        fields = 2 if frame.interlaced_frame else 1
        scaled = self._reformatters[size, layout].reformat(
            frame, size[0], size[1] * fields, layout, interpolation=_FLAGS, threads=1
        )
        return scaled.to_ndarray(channel_last=True)[::fields]

    def _from_ycgco(self, frame: VideoFrame, size: tuple[int, ...]) -> Pixels:
        frame.colorspace = _BT601  # Under any name that FFmpeg knows, the planes are only scaled.
        planes = self._scale(frame, size, "yuv444p").astype(np.float32)
        frame.colorspace = _YCGCO
        if frame.color_range == ColorRange.JPEG:
            signal = planes - [0, 128, 128]
        else:
            signal = (planes - [16, 128, 128]) * 255 / [219, 224, 224]
        return np.asarray((signal @ _FROM_YCGCO + 0.5).clip(0, 255), np.uint8)

    def _opaque(self, frame: VideoFrame) -> VideoFrame:
        """On white, or on black if the first subject is light. Before scaling can mix them."""
        if not _may_be_transparent(frame.format.name):
            return frame
        size, matrix = (frame.width, frame.height), frame.colorspace
        frame.colorspace = _BT601  # FFmpeg refuses YCgCo, and alpha is the same under any matrix.
        alpha = self._scale(frame, size, "rgba")[..., 3]
        frame.colorspace = matrix
        if alpha.min() == 255 or not (self._has_alpha or alpha.any()):
            return frame
        rgb = self._rgb(frame, size)
        if self._backdrop is None and alpha.any():
            is_light = np.average(rgb.mean(2), weights=alpha) > _LIGHT
            self._backdrop = "black" if is_light else "white"
        subject = Image.fromarray(rgb)
        picture = Image.new("RGB", subject.size, self._backdrop or "white")
        picture.paste(subject, mask=Image.fromarray(alpha))
        return VideoFrame.from_ndarray(np.asarray(picture), "rgb24")


def colour_matrix(frame: VideoFrame) -> int:
    """The frame's own, or where it names none, the one that players assume for its size."""
    if frame.format.is_rgb or frame.colorspace in _KNOWN:
        return frame.colorspace
    if frame.colorspace in _NEAR_BT2020 or frame.color_trc in _HDR:
        return _BT2020
    short, long = sorted([frame.width, frame.height])
    return BT709 if long >= 1280 or short > 576 else _BT601


def is_ordinary(frame: VideoFrame) -> bool:
    """Whether its planes show the picture as they are: progressive, opaque YCbCr, and not HDR."""
    is_ycbcr = not frame.format.is_rgb and frame.colorspace != _YCGCO
    is_special = frame.interlaced_frame or frame.color_trc in _HDR
    return is_ycbcr and not is_special and not _may_be_transparent(frame.format.name)


def shown_aspect(frame: VideoFrame, pixel_aspect: Fraction) -> float:
    """Width over height as a player shows the frame, which its square has lost."""
    aspect = float(pixel_aspect) * frame.width / frame.height
    return 1 / aspect if is_turned(display_matrix(frame)) else aspect


def display_matrix(frame: VideoFrame) -> NDArray[np.int64]:
    """[[a, b], [c, d]], which shows the stored point (x, y) at (ax + cy, bx + dy)."""
    data = frame.side_data.get("DISPLAYMATRIX")
    if data is None:
        return np.eye(2, dtype=np.int64)
    return np.frombuffer(bytes(data), np.int32).reshape(3, 3)[:2, :2].astype(np.int64)


def is_turned(matrix: NDArray[np.int64]) -> bool:
    return bool(abs(matrix[0, 1]) > abs(matrix[0, 0]))


@cache
def _may_be_transparent(layout: str) -> bool:
    described = VideoFormat(layout)
    return described.has_palette or any(part.is_alpha for part in described.components)


def upright(pixels: Pixels, matrix: NDArray[np.int64]) -> Pixels:
    (a, b), (c, d) = matrix
    if is_turned(matrix):
        pixels, a, d = pixels.swapaxes(0, 1), c, b
    return pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
