"""Blank screens, noise and test patterns, for which a captioner would otherwise invent a scene."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from clipsay.arrays import Array, Floats, unit

SENTENCES = (
    "The screen is blank.",
    "The screen shows only noise.",
    "The screen shows a test pattern.",
)
_TRUE_OF_ALL = "screen show video picture image frame background"
_TRUE_OF_EACH = (
    "blank empty plain solid dark colour color",
    "noise noisy static snow grain random television tv",
    "test pattern colour color bar stripe card television tv",
)
_COLOURS = ("black", "white", "grey", "gray", "red", "green", "blue", "yellow")
_SURE = 4.0  # Log-odds.
NOT_BLANK = -1
_LEAST_COSINE = 0.7

_HEIGHT, _WIDTH = 480, 640
_BARS = np.array([[1, 1, 1], [1, 1, 0], [0, 1, 1], [0, 1, 0], [1, 0, 1], [1, 0, 0], [0, 0, 1]])


@dataclass(frozen=True)
class BlankDetector:
    examples: Floats  # (examples, width): frames of each kind, of length one.
    kinds: Array  # Indices into SENTENCES.

    def kind(self, frames: Floats) -> Array:
        """Of each frame, or NOT_BLANK for one that shows something."""
        if not len(self.kinds):
            return np.full(frames.shape[:-1], NOT_BLANK)
        cosines = unit(frames) @ self.examples.T
        return np.where(cosines.max(-1) > _LEAST_COSINE, self.kinds[cosines.argmax(-1)], NOT_BLANK)


def odds_on_blank(kind: int, lemmas: Sequence[str]) -> Floats:
    """A blank shows nothing but itself. Which colour it has is not measured."""
    true = f"{_TRUE_OF_ALL} {_TRUE_OF_EACH[kind]}".split()
    odds = [0 if lemma in _COLOURS else _SURE if lemma in true else -_SURE for lemma in lemmas]
    return np.array(odds, np.float32)


def fit_blank_detector(embed: Callable[[Array], Floats], frames: Floats) -> BlankDetector:
    """From synthetic pictures. One that matches 2% of the training clips' `frames` is left out."""
    kinds, pictures = zip(*_pictures(), strict=True)
    vectors = unit(np.array([embed(picture.clip(0, 255).astype(np.uint8)) for picture in pictures]))
    detectors = (BlankDetector(vector[None], np.zeros(1, int)) for vector in vectors)
    kept = [(each.kind(frames) != NOT_BLANK).all(1).mean() < 0.02 for each in detectors]
    return BlankDetector(vectors[kept], np.array(kinds)[kept])


def _pictures() -> Iterator[tuple[int, Array]]:
    """Each with its index into SENTENCES."""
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
