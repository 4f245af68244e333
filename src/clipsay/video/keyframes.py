"""The frames of a span that show the most, chosen from small copies of several each second."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from clipsay.video.camera import Camera, Greys, camera_move
from clipsay.video.footage import SLACK, Frames, Pixels, Sampling, Seconds

Blank = Literal["black", "blank", "noise"]

_RATE, _MOST = 3, 128  # Frames looked at: each second, and in all.
_SIDE = 64  # Of the small copies.
_CHANGED = 24  # Levels of 255 by which a pixel must leave the background.
_QUIET = 0.01  # A share of the frame.
_ENOUGH = 0.03  # The same. More foreground than this is mostly someone too near the lens.
_FLAT, _DARK = 10, 24  # Levels: the range of a frame that shows nothing, and the most for black.
_UNRELATED = 0.15  # A correlation.


@dataclass(frozen=True)
class Keyframes(Frames):
    foreground: NDArray[np.float32]  # Each one's share that a still camera does not usually see.
    blanks: tuple[Blank | None, ...]  # What each one is, if it shows no scene.
    camera: Camera | None
    light: NDArray[np.float32]  # In levels of 255: brightness, red less blue, and contrast.


@dataclass(frozen=True)
class KeyframeSampling(Sampling):
    """From each part of the span, the frame with most foreground, or else a sharp one."""

    def instants(self, start: float, end: float) -> Seconds:
        each = np.clip(round((end - start) * _RATE / self.count), 1, _MOST // self.count)
        return Sampling(self.count * int(each), self.size).instants(start, end)

    def frames(self, pixels: Sequence[Pixels], start: float, end: float) -> Keyframes:
        from PIL import Image

        small = [
            Image.fromarray(p).resize((_SIDE, _SIDE), Image.Resampling.BOX, reducing_gap=1)
            for p in pixels
        ]
        colours = np.array(small, np.float32)
        greys = colours.mean(3)
        camera = camera_move(greys)
        blanks = [_blank(colours, n) for n in range(len(colours))]
        foreground = _foreground(colours)
        # A dark or plain scene gives no hold on the camera, but is mostly all background.
        foreground *= camera == "still" or (camera is None and np.median(foreground) < _QUIET)
        sharpness = _edges(greys).mean((1, 2))
        scores = np.minimum(foreground, _ENOUGH) + 0.002 * sharpness / max(sharpness.max(), 1e-6)
        scores = np.where([blank is None for blank in blanks], scores, -1).reshape(self.count, -1)
        # Among frames that are much alike, the middle one wins, so compression seldom decides.
        off_centre = np.abs(np.linspace(-1, 1.01, scores.shape[1]))
        chosen = (scores * (1 - 0.2 * off_centre)).argmax(1) + np.arange(
            0, len(greys), len(off_centre)
        )
        return Keyframes(
            np.stack([pixels[n] for n in chosen]),
            np.maximum(self.instants(start, end)[chosen] - SLACK, start),
            foreground[chosen],
            tuple(blanks[n] for n in chosen),
            camera,
            _light(colours[chosen]),
        )


def _foreground(colours: NDArray[np.float32]) -> NDArray[np.float32]:
    """What arrives adds edges. Where something has left, the change counts for little."""
    background = np.median(colours, 0)
    change = colours - background
    change -= np.median(change[:, ::4, ::4], (1, 2), keepdims=True)  # A change of exposure.
    changed = np.abs(change).max(3) > _CHANGED
    added = (_edges(colours.mean(3)) - _edges(background.mean(2)[None])) * changed
    shares = changed.mean((1, 2)) * np.where(added.sum((1, 2)) > 0, 1, 0.25)
    return np.asarray(shares, np.float32)


def _light(colours: NDArray[np.float32]) -> NDArray[np.float32]:
    lit = colours.max((0, 3)) > _FLAT
    inside = colours[:, np.outer(lit.any(1), lit.any(0))]  # Black bars are no part of the scene.
    if not inside.size:
        return np.zeros(3, np.float32)
    (red, _, blue), greys = inside.mean((0, 1)), inside.mean(2)
    return np.array([greys.mean(), red - blue, greys.std(1).mean()], np.float32)


def _edges(greys: Greys) -> Greys:
    down, across = np.gradient(greys, axis=(1, 2))
    return np.asarray(np.abs(down) + np.abs(across))


def _blank(colours: NDArray[np.float32], number: int) -> Blank | None:
    """Noise is like neither itself a little way off, nor the next frame. Gravel is the second."""
    frame = colours[number]
    if np.ptp(frame, (0, 1)).max() < _FLAT:
        return "black" if frame.max() < _DARK else "blank"
    others = (colours[n] for n in np.argsort(np.abs(np.arange(len(colours)) - number)))
    other = next((each for each in others if not np.array_equal(each, frame)), frame)
    pairs = [(frame[4:], frame[:-4]), (frame[:, 4:], frame[:, :-4]), (frame, other)]
    return "noise" if all(_correlation(*pair) < _UNRELATED for pair in pairs) else None


def _correlation(first: NDArray[np.float32], second: NDArray[np.float32]) -> float:
    first, second = (each[..., 1] - each[..., 1].mean() for each in (first, second))
    return float((first * second).mean() / (first.std() * second.std() + 1e-6))
