"""What words, sentences and frames share as vectors."""

import numpy as np

from clipsay.graphs import Array, Floats


def unit(vectors: Array) -> Floats:
    """Each row scaled to length one; a row of zeros stays so."""
    scaled: Floats = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)
    return scaled
