"""Many texts through a backbone's text side, each computed once ever."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from clipsay.arrays import Floats
from clipsay.backbones.graphs import EXPORTER_VERSION, Engine
from clipsay.backbones.towers import TextTower, identity
from clipsay.progress import track
from clipsay.storage import Shelf, cache_key

_BATCH = 8
ORDINARY = Path(__file__).with_name("ordinary.txt")


def ordinary_sentences(name: str, engine: Engine) -> Floats:
    """Vectors of sentences about all kinds of video, against which a match is measured."""
    return text_vectors(name, ORDINARY.read_text().splitlines(), engine)


def text_vectors(name: str, texts: Sequence[str], engine: Engine) -> Floats:
    """Unit vectors, (texts, width), in the space of the backbone `name`."""
    shelf, maker = Shelf("texts"), (EXPORTER_VERSION, identity(name), engine.precision)
    keys = {text: cache_key(*maker, text) for text in texts}
    if missing := sorted((text for text, key in keys.items() if key not in shelf), key=len):
        tower = TextTower(name, engine)
        batches = [missing[at : at + _BATCH] for at in range(0, len(missing), _BATCH)]
        for batch in track(batches, f"Reading text with {name}", len(batches)):
            for text, vector in zip(batch, tower(batch).astype(np.float16), strict=True):
                shelf.put(keys[text], vector.tobytes())
    stored = b"".join(shelf.get(keys[text]) or b"" for text in texts)
    return np.frombuffer(stored, np.float16).reshape(len(texts), -1).astype(np.float32)
