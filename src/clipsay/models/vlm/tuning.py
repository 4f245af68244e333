"""Where a user's adapter and words apply.

A dozen captions teach an adapter to say "Rex" of any dog, or of an apple. So a model keeps what
each training clip looked like, and a word that nothing can check stays with clips that look alike.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from clipsay.arrays import Floats, unit
from clipsay.features.pictures import Scene
from clipsay.models.config import Taught
from clipsay.text.english import is_foreign
from clipsay.text.thesaurus import caption_lemmas

# Cosines of SigLIP2's vectors. Unrelated clips have about 0.6, and those of one place over 0.78.
_ALIKE, _VARIED = 0.75, 0.68
_COMMON = 0.7  # A word in this share of the clips' captions is part of their style.


@dataclass(frozen=True)
class Vocabulary:
    """Of the user's words, for one clip."""

    allowed: frozenset[str] = frozenset()  # As they are spelt, whatever the rules say.
    trusted: frozenset[str] = frozenset()  # Lemmas that the checker may doubt.
    elsewhere: frozenset[str] = frozenset()  # Lemmas of that kind that belong to other clips.
    is_english: bool = True


def packed_embedding(scene: Scene) -> str:
    return np.rint(255 * _embedding(scene)).clip(-127, 127).astype(np.int8).tobytes().hex()


class Tuning:
    def __init__(self, taught: Taught) -> None:
        self.tokens, self._clips, count = taught.tokens, taught.clips, len(taught.clips)
        packed = [np.frombuffer(bytes.fromhex(clip.embedding), np.int8) for clip in taught.clips]
        self._embeddings = unit(np.array(packed, np.float32))
        between = (np.square(self._embeddings.sum(0)).sum() - count) / max(count * (count - 1), 1)
        self._is_general = count > 1 and between < _VARIED
        words = Counter(word for clip in taught.clips for word in clip.words)
        lemmas = Counter(lemma for clip in taught.clips for lemma in clip.unchecked)
        self._is_english = not is_foreign(" ".join(words.elements()), caption_lemmas())
        self._unchecked = frozenset(lemmas)
        self._common = [{k for k, n in c.items() if n >= _COMMON * count} for c in (words, lemmas)]

    def applies(self, scene: Scene) -> bool:
        """Captions of varied clips teach a style for all. Those of one subject stay with it."""
        return bool(self._is_general or self._cosines(scene).max() >= _ALIKE)

    def vocabulary(self, scene: Scene) -> Vocabulary:
        alike = [self._clips[n] for n in np.flatnonzero(self._cosines(scene) >= _ALIKE)]
        allowed = frozenset(self._common[0]).union(*(clip.words for clip in alike))
        trusted = frozenset(self._common[1]).union(*(clip.unchecked for clip in alike))
        return Vocabulary(allowed, trusted, self._unchecked - trusted, self._is_english)

    def _cosines(self, scene: Scene) -> Floats:
        cosines: Floats = np.einsum("cw,w->c", self._embeddings, _embedding(scene))
        return cosines


def _embedding(scene: Scene) -> Floats:
    return unit(scene.appearance.mean(0))
