"""The language model's graphs, with a key-value cache that they write in place."""

import json
import math
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from tokenizers import Tokenizer

from clipsay.arrays import Array, Floats
from clipsay.backbones.graphs import Engine, Graph
from clipsay.backbones.rotation import rotation
from clipsay.backbones.towers import text_conversion

Adapter = Mapping[str, Floats]  # For each layer, "N.attend_down", "N.out_up" and so on.


def is_converted(name: str, engine: Engine) -> bool:
    return text_conversion(name, engine, "language").is_done()


def tokens_of(tokenizer: Tokenizer, text: str) -> list[int]:
    ids: list[int] = tokenizer.encode(text, add_special_tokens=False).ids
    return ids


@dataclass(frozen=True)
class Context:
    """What the model has read."""

    kv_cache: Floats  # Keys and values, (2 * layers, heads, tokens, depth).
    state: Floats  # After the last token, (width,).

    def __len__(self) -> int:
        return int(self.kv_cache.shape[2])


class LanguageModel:
    def __init__(self, name: str, engine: Engine) -> None:
        folder = text_conversion(name, engine, "language").folder()
        self._layers = Graph(folder / "layers.onnx", engine.device, spins=False)
        self._head = Graph(folder / "head.onnx", engine.device, spins=False)
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._embeddings, self._head_rows, self._norms = (
            np.load(folder / f"{table}.npy", mmap_mode="r")
            for table in ("embeddings", "head", "norms")
        )
        shape = json.loads((folder / "shape.json").read_bytes())
        self._heads, self._depth = shape["heads"], shape["depth"]
        (layers, self.width), self.vocabulary = self._norms.shape, len(self._head_rows)
        self._scratch = threading.local()
        widths = {"attend": self.width + 2 * self._heads * self._depth, "out": self.width}
        self._unadapted = {
            f"{n}.{site}_{half}": np.zeros(size, np.float32)
            for n in range(layers)
            for site, width in widths.items()
            for half, size in (("down", (self.width, 0)), ("up", (0, width)))
        }

    def encode(self, text: str) -> list[int]:
        return tokens_of(self.tokenizer, text)

    def embed(self, tokens: Sequence[int]) -> Floats:
        embedded: Floats = self._embeddings[list(tokens)].astype(np.float32)
        return embedded

    def fits(self, adapter: Mapping[str, Array]) -> bool:
        """Whether these are the weights of an adapter, of any rank, for this model."""
        rank = adapter["out_down"].shape[-1] if "out_down" in adapter else 0
        return {name: weights.shape for name, weights in adapter.items()} == {
            name[2:]: (len(self._norms), *(size or rank for size in empty.shape))
            for name, empty in self._unadapted.items()
            if name.startswith("0.")
        }

    def prepared(self, adapter: Mapping[str, Array]) -> Adapter:
        """A trained adapter, for the graph's rotated stream."""
        turn, ready = rotation(self.width), {k: w.astype(np.float32) for k, w in adapter.items()}
        ready["attend_down"] = turn.T @ (self._norms[..., None] * ready["attend_down"])
        ready["out_up"] = ready["out_up"] @ turn
        return {f"{n}.{name}": w for name, each in ready.items() for n, w in enumerate(each)}

    def read(
        self,
        tokens: Floats,
        after: Floats | None = None,
        adapter: Adapter | None = None,
        unadapted: int = 0,
    ) -> Context:
        """Embedded `tokens`, `after` a context's cache. The first `unadapted` skip the adapter."""
        known = 0 if after is None else after.shape[2]
        kv_cache = self.allocate([] if after is None else [after], known + len(tokens), kept=True)
        places = np.arange(len(tokens))
        adapted = (places >= unadapted)[None, :, None]
        states = self.run(tokens[None], kv_cache, [known], known + places[None], adapter, adapted)
        return Context(kv_cache[:, 0], states[0, -1])

    def read_branches(
        self, after: Floats, branches: Sequence[Sequence[int]], adapter: Adapter | None = None
    ) -> Floats:
        """Each branch's last state, as if it alone followed the cache `after`.

        They are read in one pass, as a tree: what branches begin with in common is read once.
        """
        nodes: dict[tuple[int, ...], int] = {}
        paths = [
            [nodes.setdefault(tuple(branch[: n + 1]), len(nodes)) for n in range(len(branch))]
            for branch in branches
        ]
        known = after.shape[2]
        bias = np.zeros((len(nodes), known + len(nodes)), np.float32)
        bias[:, known:] = -np.inf
        for path in paths:
            bias[np.ix_(path, known + np.array(path))] = 0  # The graph hides later tokens itself.
        tokens = self.embed([node[-1] for node in nodes])
        positions = np.array([[known + len(node) - 1 for node in nodes]])
        kv_cache = self.allocate([after], known + len(nodes))
        states = self.run(
            tokens[None], kv_cache, [known], positions, adapter, bias=bias[None, None]
        )
        lasts: Floats = states[0, [path[-1] for path in paths]]
        return lasts

    def log_probabilities(self, states: Floats) -> Floats:
        """Of the token after each state, (states, vocabulary)."""
        logits = self._head({"states": states})["logits"]
        logits -= logits.max(1, keepdims=True)
        scores: Floats = logits - np.log(np.exp(logits).sum(1, keepdims=True))
        return scores

    def logits(self, states: Floats, tokens: Sequence[int]) -> Floats:
        """Of these tokens alone, (states, tokens)."""
        rows = self._head_rows[list(tokens)].astype(np.float32)
        logits: Floats = np.einsum("sw,tw->st", states, rows)
        return logits

    def allocate(self, pasts: Sequence[Floats], room: int, kept: bool = False) -> Floats:
        """Unless it is `kept`, it lasts until the next call: fresh pages cost a tenth of a pass."""
        shape = 2 * len(self._norms), max(len(pasts), 1), self._heads, room, self._depth
        size = math.prod(shape)
        if not kept and len(getattr(self._scratch, "floats", ())) < size:
            self._scratch.floats = ()  # Frees the old one first.
            self._scratch.floats = np.zeros(size, np.float32)
        floats = np.zeros(size, np.float32) if kept else self._scratch.floats[:size]
        kv_cache: Floats = floats.reshape(shape)
        for row, past in enumerate(pasts):
            kv_cache[:, row, :, : past.shape[2]] = past
        return kv_cache

    def run(
        self,
        tokens: Floats,
        kv_cache: Floats,
        known: Sequence[int] | Array,
        positions: Array,
        adapter: Adapter | None = None,
        adapted: Array | None = None,
        bias: Floats | None = None,
    ) -> Floats:
        """`tokens` (rows, count, width) follow the `known` tokens of each row of `kv_cache`."""
        rows, count, _ = tokens.shape
        lasts = np.array(known, np.int32) + np.int32(count - 1)
        longest = int(lasts.max()) + 1
        inputs = {
            "tokens": tokens,
            "adapted": np.ones(1, np.float32) if adapted is None else adapted.astype(np.float32),
            "bias": np.zeros((rows, 1, count, longest), np.float32) if bias is None else bias,
            "positions": positions.astype(np.int64),
            "lasts": lasts,
            "longest": np.array(longest, np.int32),
            **(adapter or self._unadapted),
            **{f"past.{n}": part for n, part in enumerate(kv_cache)},
        }
        states = np.empty_like(tokens)
        presents = {f"present.{n}": part for n, part in enumerate(kv_cache)}
        self._layers.fill(inputs, {"states": states, **presents})
        return states
