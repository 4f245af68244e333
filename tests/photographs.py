"""Real scenes as video, from the public-domain and CC0 photographs in scikit-image.

No adapter was trained on them.
"""

from importlib.resources import files

import numpy as np
from PIL import Image
from synthetic import joined, write

FILES = {
    "cat": "chelsea.png",
    "coffee": "coffee.png",
    "rocket": "rocket.jpg",
    "astronaut": "astronaut.png",
}


def photograph(name):
    image = Image.open(files("skimage") / "data" / FILES[name]).convert("RGB")
    return lambda time, width, height: np.asarray(image.resize((width, height)))


def slide_show(path, *names, each=2):
    """One shot of `each` seconds for each photograph."""
    shots = joined([photograph(name) for name in names], each)
    return write(path, shots, seconds=each * len(names), fps=5, size=(448, 320))
