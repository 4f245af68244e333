"""A decoder that writes from grounded words, not from pixels, and so can learn from text alone."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from clipsay.models.captioner import Batch, Captioner, Step, Tensors, caption_loss
from clipsay.runtime.config import GroundedSettings, ModelConfig
from clipsay.text.vocabulary import PAD, UNKNOWN, Vocabulary

_STATE = ("hidden", "cell")
_GROUPS = 4


class Grounded(Captioner):
    """Reads a clip's `grounding.shortlist`. Its tokens are places in that list."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        settings = config.network
        assert isinstance(settings, GroundedSettings)
        words, narrow, wide = len(Vocabulary(config.words)), settings.word_width, settings.width
        self.listed = min(settings.shortlist, words)
        self.dropout = nn.Dropout(settings.dropout)
        self.embedding = nn.Embedding(words, narrow + 1)  # The last column is the word's bias.
        nn.init.normal_(self.embedding.weight, std=0.1)
        self.gist = nn.Sequential(nn.Linear(2 * narrow, wide), nn.GELU(), self.dropout)
        self.style = nn.Embedding(2, wide)
        nn.init.normal_(self.style.weight, std=0.3)
        self.begin = nn.Linear(wide, 2 * wide)
        self.context = nn.Linear(wide, narrow)
        self.lstm = nn.LSTM(narrow, wide, batch_first=True)
        self.query = nn.Linear(wide, narrow + 1)  # The last column is the copy gate.

    def example(self) -> tuple[Tensors, Tensor]:
        words = torch.arange(self.listed)[None]
        streams = {"words": words, "shares": torch.ones(words.shape), "brief": words[:, :1]}
        return streams, words >= 0

    def encode(self, streams: Tensors, mask: Tensor) -> tuple[Tensors, Tensors]:
        embedded, shares = self.embedding(streams["words"]), streams["shares"]
        words, bias = embedded[..., :-1], embedded[..., -1]
        # Two readings of the list: what is sure, and what is about.
        weights = torch.stack([shares, shares.sqrt() / 4], 1)
        gist = self.gist((weights @ words).flatten(1))[:, None] + self.style(streams["brief"])
        # The gate says how far the next word follows the video rather than the sentence so far.
        keys = torch.cat([words, shares.clamp_min(1e-6).log()[..., None] / 4], -1)
        hidden, cell = self.begin(gist).chunk(2, -1)
        memory = {"words": words, "keys": keys, "bias": bias + 2 * keys[..., -1]}
        return memory | {"context": self.context(gist)}, {"hidden": hidden.tanh(), "cell": cell}

    def step(self, memory: Tensors, state: Tensors, tokens: Tensor) -> Step:
        inputs = self._inputs(memory, tokens[..., None]).flatten(0, 1)
        _, after = self.lstm(inputs, tuple(state[name].flatten(0, 1)[None] for name in _STATE))
        hidden, cell = (part.view_as(state["hidden"]) for part in after)
        return Step(hidden, {"hidden": hidden, "cell": cell}, {})

    def logits(self, memory: Tensors, output: Tensor) -> Tensor:
        query: Tensor = self.query(self.dropout(output))
        return query @ memory["keys"].transpose(1, 2) + memory["bias"][:, None]

    def forward(self, batch: Batch) -> Tensors:
        found, places = (batch.captions[..., None] == batch.streams["words"][:, None, None]).max(-1)
        listed = replace(batch, captions=torch.where(found, places, UNKNOWN))
        memory, state = self.encode(batch.streams, batch.mask)
        real = batch.captions != PAD
        inputs = self._inputs(memory, listed.previous).flatten(0, 1)
        start = [state[name].repeat_interleave(real.shape[1], 0).transpose(0, 1) for name in _STATE]
        # Most of a batch is padding, so captions are read in groups of about one length.
        lengths, order = real.sum(-1).flatten().sort(stable=True)
        groups = []
        for rows, longest in zip(order.chunk(_GROUPS), lengths.chunk(_GROUPS), strict=True):
            words = max(1, int(longest[-1]))
            read, _ = self.lstm(inputs[rows, :words], tuple(part[:, rows] for part in start))
            groups.append(functional.pad(read, (0, 0, 0, real.shape[2] - words)))
        outputs = torch.cat(groups)[order.argsort()].view(*real.shape, -1)
        logits = self.logits(memory, outputs.flatten(1, 2))
        return {"words": caption_loss(logits[real.flatten(1)], listed.captions)}

    def _inputs(self, memory: Tensors, tokens: Tensor) -> Tensor:
        """tokens: (clips, sentences, words)."""
        firsts = self.listed * torch.arange(tokens.shape[0], device=tokens.device)
        words = functional.embedding(tokens + firsts[:, None, None], memory["words"].flatten(0, 1))
        inputs: Tensor = self.dropout(4 * words) + memory["context"][:, None]
        return inputs
