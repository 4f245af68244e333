"""Pictures of nothing, drawn and shown to the backbones."""

from collections.abc import Callable, Iterator

import numpy as np

from clipsay.arrays import Array, Floats, unit
from clipsay.models.grounded.blanks import NONE, Blanks

_HEIGHT, _WIDTH = 480, 640
_BARS = np.array([[1, 1, 1], [1, 1, 0], [0, 1, 1], [0, 1, 0], [1, 0, 1], [1, 0, 0], [0, 0, 1]])


def fit_blanks(watch: Callable[[Array], Floats], frames: Floats) -> Blanks:
    """`watch` gives a picture's vector. What the training `frames` describe is not blank."""
    kinds, pictures = zip(*_pictures(), strict=True)
    vectors = unit(np.array([watch(picture.clip(0, 255).astype(np.uint8)) for picture in pictures]))
    kept = [
        (Blanks(vector[None], np.zeros(1, int)).kind(frames) != NONE).all(1).mean() < 0.02
        for vector in vectors
    ]
    return Blanks(vectors[kept], np.array(kinds)[kept])


def _pictures() -> Iterator[tuple[int, Array]]:
    random, flat = np.random.default_rng(0), np.ones((_HEIGHT, _WIDTH, 3))
    for colour in np.vstack([[0] * 3, [16] * 3, [128] * 3, [0, 130, 0], 255 * _BARS]):
        yield 0, flat * colour
    for grain in (1, 2, 4, 8):
        for channels in (1, 3):
            for middle, spread in ((128, 90), (128, 25), (0, 40)):
                noise = random.normal(middle, spread, (_HEIGHT // grain, _WIDTH // grain, channels))
                yield 1, flat * noise.repeat(grain, 0).repeat(grain, 1)
    for level in (191, 255):
        for bars in (_BARS, np.vstack([_BARS, [0, 0, 0]])):
            yield 2, flat * level * _stripes(bars)
        # SMPTE's pattern has two more bands below its bars.
        picture = flat * level * _stripes(_BARS)
        picture[320:360] = level * _stripes(_BARS[::-1] * (np.arange(7)[:, None] % 2 == 0))
        picture[360:] = _stripes(np.array([[0, 33, 76], [255] * 3, [50, 0, 106], *[[16] * 3] * 3]))
        yield 2, picture


def _stripes(colours: Array) -> Array:
    stripes: Array = colours[np.arange(_WIDTH) * len(colours) // _WIDTH]
    return stripes
