"""Videos of several shots that the toy model can describe."""

import numpy as np
from synthetic import joined, write
from tiny import SCENES

SENTENCES = [f"{caption.capitalize()}." for _, caption in SCENES.values()]
CAR, FROG, WHALE, BANANA = SENTENCES[:4]
_COLOURS = dict(zip(SENTENCES, SCENES, strict=True))


def film(sentence):
    return lambda time, width, height: np.full((height, width, 3), _COLOURS[sentence], np.uint8)


def show(path, *sentences, each=2, **settings):
    """One shot of `each` seconds for each sentence."""
    path.parent.mkdir(parents=True, exist_ok=True)
    shots = joined([film(sentence) for sentence in sentences], each)
    return write(path, shots, seconds=each * len(sentences), size=(64, 48), **settings)
