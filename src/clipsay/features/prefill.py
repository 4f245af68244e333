"""A scene's pictures, read once by the language model for the writer and the checker."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clipsay.arrays import Floats
from clipsay.backbones.language import Adapter, Context, LanguageModel
from clipsay.features import prompts
from clipsay.features.pictures import Scene


@dataclass(frozen=True)
class Prefill:
    scene: Scene
    kv_cache: Floats  # Of the pictures alone, which no adapter has touched.
    context: Context  # With the text that followed them.


class Prefiller:
    def __init__(self, language: LanguageModel) -> None:
        self._language, self._openings = language, dict[int, Floats]()

    def __call__(
        self, scene: Scene, then: Sequence[int] = (), adapter: Adapter | None = None
    ) -> Prefill:
        """The tokens `then` share the pictures' pass over the weights."""
        language, count = self._language, len(scene.pictures)
        if count not in self._openings:
            opening = language.embed(language.encode(prompts.opening(count)))
            self._openings[count] = language.read(opening).kv_cache
        parts = []
        for picture, text in zip(scene.pictures, prompts.after_each(count), strict=True):
            parts += [picture.reshape(-1, language.width), language.embed(language.encode(text))]
        tokens = np.vstack([*parts, language.embed(then)])
        context = language.read(tokens, self._openings[count], adapter, len(tokens) - len(then))
        return Prefill(scene, context.kv_cache[:, :, : len(context) - len(then)], context)
