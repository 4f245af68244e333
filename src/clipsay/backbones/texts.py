"""Texts through a backbone's text side, and the cache of their vectors."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from clipsay.arrays import Floats
from clipsay.backbones import hub
from clipsay.backbones.graphs import Engine
from clipsay.backbones.towers import TextTower
from clipsay.caching import SqliteCache, code_digest
from clipsay.progress import track
from clipsay.storage import cache_key

ORDINARY = Path(__file__).with_name("ordinary.txt")


def ordinary_sentences(name: str, engine: Engine) -> Floats:
    """Vectors of sentences about all kinds of video, against which a match is measured."""
    return text_vectors(name, ORDINARY.read_text().splitlines(), engine)


def text_vectors(name: str, texts: Sequence[str], engine: Engine) -> Floats:
    """Unit vectors, (texts, width), in the space of the backbone `name`."""
    cache = SqliteCache("texts")
    maker = code_digest("backbones"), hub.identity(name), repr(engine)
    keys = {text: cache_key(*maker, text) for text in texts}
    vectors = {text: stored for text, key in keys.items() if (stored := cache.get(key))}
    if missing := [text for text in keys if text not in vectors]:
        tower = TextTower(name, engine)
        for text in track(missing, f"Reading text with {hub.unpinned(name)}", len(missing)):
            vectors[text] = tower.read(text).tobytes()
            cache.put(keys[text], vectors[text])
    return np.array([np.frombuffer(vectors[text], np.float32) for text in texts])
