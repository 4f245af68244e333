"""How the camera moves, from how the whole picture shifts and grows between small grey frames."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

Greys = NDArray[np.float32]
Move = NDArray[np.float64]  # The picture's shift down and across, and its growth.
Camera = Literal["still", "unsteady", "left", "right", "up", "down", "in", "out"]

_STEPS = 3  # Of Gauss-Newton.
_OUTLIER = 6.0  # Levels of 255 beyond which a pixel is taken to move by itself.
_TEXTURE = 1.5  # Levels a pixel.
_CELLS = 4  # A side. The camera moves most of them, and a subject only some.
# Totals over the span, in widths of the frame, or as the logarithm of its growth.
_STILL, _MOVE = 0.03, 0.1
_STEADY = 0.6  # The share of all the movement that must go one way.


def camera_move(greys: Greys) -> Camera | None:
    """Of squares (frames, side, side). None if no one move explains them, as across cuts."""
    before, fitted = greys[0], list[Move | None]()
    for after in greys[1:]:
        # A slow drift is measured once it has added up to something.
        if np.mean(np.abs(after - before) < 2) > 0.7:
            fitted.append(np.zeros(3))
        else:
            fitted.append(_fit(before, after))
            before = after
    moves = np.array([move for move in fitted if move is not None])
    if not len(moves) or len(moves) < 0.65 * len(fitted):
        return None
    if np.abs(moves.cumsum(0)).max() < _STILL:
        # A dashboard camera's far view hardly moves, but for the frames that cannot be fitted.
        return "still" if len(moves) >= 0.9 * len(fitted) else None
    total, travelled = moves.sum(0), np.abs(moves).sum(0)
    axis = int(np.abs(total).argmax())
    if abs(total[axis]) < max(_MOVE, _STEADY * travelled[axis]):
        return "unsteady"
    # The picture slides the other way from the camera.
    names: list[tuple[Camera, Camera]] = [("down", "up"), ("right", "left"), ("out", "in")]
    return names[axis][int(total[axis] > 0)]


def _fit(before: Greys, after: Greys) -> Move | None:
    """By Lucas and Kanade's method, reweighted. None if it is unclear what moved."""
    side = len(before)
    rows, columns = np.mgrid[:side, :side].reshape(2, -1)
    down, across = (rows + 0.5) / side - 0.5, (columns + 0.5) / side - 0.5
    slopes = side * np.reshape(np.gradient(before), (2, -1))
    jacobian = np.stack([*slopes, slopes[0] * down + slopes[1] * across], 1)
    move = np.array([*_shift(before, after), 0.0])
    for _ in range(_STEPS):
        y = rows + side * (move[0] + move[2] * down)
        x = columns + side * (move[1] + move[2] * across)
        inside = (np.minimum(y, x) >= 0) & (np.maximum(y, x) <= side - 1)
        errors = _between(after, y, x) - before.ravel()
        weighted = jacobian.T * (inside / (1 + (errors / _OUTLIER) ** 2))
        move -= np.linalg.lstsq(weighted @ jacobian, weighted @ errors)[0]
    cells = (_CELLS, side // _CELLS) * 2
    moving, resting, texture = (
        np.abs(each * inside).reshape(cells).mean((1, 3)) + 0.3
        for each in (errors, (after - before).ravel(), np.hypot(*slopes) / side)
    )
    if (telling := texture > _TEXTURE).mean() < 0.55:  # The rest would look the same either way.
        return None
    moved, stayed = (
        np.mean((one < 0.85 * other)[telling])
        for one, other in [(moving, resting), (resting, moving)]
    )
    if moved >= 0.45 and stayed < 0.3 * moved and np.median(moving) < 0.4 * before.std() + 2:
        return move
    is_slight = side * np.abs(move).max() < 0.3 and np.median(resting) < _OUTLIER
    return np.zeros(3) if is_slight or stayed > max(moved, 0.25) else None


def _shift(before: Greys, after: Greys) -> NDArray[np.float64]:
    """To the nearest pixel, by phase correlation, which needs no first guess."""
    side = len(before)
    window = np.outer(np.hanning(side), np.hanning(side))
    old, new = (np.fft.rfft2((grey - grey.mean()) * window) for grey in (before, after))
    cross = new * old.conj()
    peaks = np.fft.irfft2(cross / np.sqrt(np.abs(cross) + 1e-9), before.shape)
    return (np.array(divmod(peaks.argmax(), side)) / side + 0.5) % 1 - 0.5


def _between(grey: Greys, y: NDArray[np.float64], x: NDArray[np.float64]) -> NDArray[np.float64]:
    """Bilinear. SciPy's own takes longer to import than the decoder takes to start."""
    y, x = y.clip(0, len(grey) - 1.001), x.clip(0, len(grey) - 1.001)
    top, left = y.astype(int), x.astype(int)
    upper, lower = (
        grey[row, left] + (x - left) * (grey[row, left + 1] - grey[row, left])
        for row in (top, top + 1)
    )
    return np.asarray(upper + (y - top) * (lower - upper))
