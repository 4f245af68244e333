"""The language model as the beam search's network. A step costs little more for eight than one."""

from collections.abc import Sequence

import numpy as np

from clipsay.arrays import Array, Arrays, Floats
from clipsay.backbones.language import Adapter, Context, LanguageModel
from clipsay.features import prompts
from clipsay.text.vocabulary import END


class Continuations:
    """Up to `most` tokens after each context. Each sentence has a row of the key-value cache."""

    def __init__(
        self,
        language: LanguageModel,
        contexts: Sequence[Context],
        beam: int,
        most: int,
        adapter: Adapter | None = None,
    ) -> None:
        self._language, self._contexts, self._adapter = language, contexts, adapter
        [self._end], self._steps = language.encode(prompts.END), 0
        # A product of one row takes another kernel, which adds in another order.
        rows = [context for context in contexts for _ in range(beam)]
        rows *= 2 if len(rows) == 1 else 1
        self._known = np.array([len(context) for context in rows])
        self._memory = language.allocate([row.kv_cache for row in rows], self._known.max() + most)
        self._rows = np.arange(len(contexts) * beam).reshape(-1, beam)

    def encode(self, streams: Arrays, mask: Array) -> tuple[Arrays, Arrays]:
        return {}, {"row": self._rows[:, :1]}

    def step(self, memory: Arrays, state: Arrays, tokens: Array) -> tuple[Floats, Arrays]:
        if not self._steps:
            states = np.stack([context.state for context in self._contexts])
        else:
            states = self._read(state["row"].ravel(), tokens.ravel())
        self._steps += 1
        scores = self._language.log_probabilities(states)
        scores[:, [END, self._end]] = scores[:, [self._end, END]]  # The search's own end mark.
        return scores.reshape(*tokens.shape, -1), {"row": self._rows[:, : tokens.shape[1]]}

    def _read(self, parents: Array, tokens: Array) -> Floats:
        """A sentence that the beam has moved takes along the part of the cache that it wrote."""
        memory, written = self._memory, self._steps - 1
        moves = [
            (row, start, memory[:, parent, :, start : start + written].copy())
            for row, (parent, start) in enumerate(zip(parents, self._known, strict=False))
            if row != parent
        ]
        for row, start, part in moves:
            memory[:, row, :, start : start + written] = part
        known = self._known + written
        embedded = self._language.embed(np.resize(tokens, len(known)).tolist())[:, None]
        states = self._language.run(embedded, memory, known, known[:, None], self._adapter)
        return states[: len(tokens), 0]
