"""A decoder that writes from grounded words, not from pixels, and so can learn from text alone."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from clipsay.models.config import ModelConfig
from clipsay.models.grounded.search import CUES
from clipsay.models.grounded.settings import GroundedSettings
from clipsay.models.network import Batch, EncoderDecoder, Step, Tensors, caption_loss
from clipsay.text.vocabulary import PAD, UNKNOWN, Vocabulary

_LENGTH_BUCKETS = 4
_CUES = len(CUES)


class GroundedDecoder(EncoderDecoder):
    """An LSTM over a clip's `search.shortlist`. Its tokens are positions in that list.

    Its attributes' names are the keys of model.safetensors.
    """

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        settings = config.network
        assert isinstance(settings, GroundedSettings)
        words, narrow, wide = len(Vocabulary(config.words)), settings.word_width, settings.width
        self.shortlist_size = min(settings.shortlist, words)
        self.dropout = nn.Dropout(settings.dropout)
        self.embedding = nn.Embedding(words, narrow + 1)  # The last column is the word's bias.
        nn.init.normal_(self.embedding.weight, std=0.1)
        self.overview = nn.Sequential(nn.Linear(3 * narrow, wide), nn.GELU(), self.dropout)
        self.style = nn.Embedding(2, wide)
        nn.init.normal_(self.style.weight, std=0.3)
        self.begin = nn.Linear(wide, 2 * wide)
        self.context = nn.Linear(wide, narrow)
        self.cue = nn.Linear(_CUES, narrow)
        self.lstm = nn.LSTM(narrow, wide, batch_first=True)
        # Its last columns are gates: how far the next word follows the video, not the sentence.
        self.query = nn.Linear(wide, narrow + _CUES)
        self.spent = nn.Parameter(torch.zeros(narrow))  # A penalty on the words so far.

    def example(self) -> tuple[Tensors, Tensor]:
        words = torch.arange(self.shortlist_size)[None]
        cues = torch.ones(*words.shape, _CUES)
        return {"words": words, "cues": cues, "brief": words[:, :1]}, words >= 0

    def encode(self, streams: Tensors, mask: Tensor) -> tuple[Tensors, Tensors]:
        embedded = self.embedding(streams["words"])
        shares, visual, lifts, relevance = streams["cues"].unbind(-1)
        words, bias = embedded[..., :-1], embedded[..., -1]
        cues = torch.stack([shares.clamp_min(1e-6).log(), visual, lifts, 12 * relevance], -1) / 4
        # Three sums of the words: mostly the likeliest, a broader one, and the most relevant.
        roots = shares.sqrt()
        weights = torch.stack([shares, roots / 4, roots * relevance.relu() * 2], 1)
        clip = self.overview((weights @ words).flatten(1))[:, None] + self.style(streams["brief"])
        hidden, cell = self.begin(clip).chunk(2, -1)
        memory = {"keys": torch.cat([words, cues], -1), "bias": bias + 2 * cues[..., 0]}
        state = {"hidden": hidden.tanh(), "cell": cell, "said": torch.zeros_like(words[:, :1])}
        return memory | {"context": self.context(clip)}, state

    def step(self, memory: Tensors, state: Tensors, tokens: Tensor) -> Step:
        inputs, said = self._inputs(memory, tokens[..., None])
        before = tuple(state[name].flatten(0, 1)[None] for name in ("hidden", "cell"))
        _, after = self._run_lstm(inputs.flatten(0, 1), *before)
        hidden, cell = (part.view_as(state["hidden"]) for part in after)
        said = state["said"] + said[:, :, 0]
        return Step(self._query(hidden, said), {"hidden": hidden, "cell": cell, "said": said}, {})

    def logits(self, memory: Tensors, output: Tensor) -> Tensor:
        return output @ memory["keys"].transpose(1, 2) + memory["bias"][:, None]

    def forward(self, batch: Batch) -> Tensors:
        found, positions = (batch.captions[..., None] == batch.streams["words"][:, None, None]).max(
            -1
        )
        shortlisted = replace(batch, captions=torch.where(found, positions, UNKNOWN))
        return {"words": caption_loss(self.teacher_force(shortlisted), shortlisted.captions)}

    def teacher_force(self, batch: Batch) -> Tensor:
        """The logits of each real word of captions whose tokens are positions in the list."""
        memory, state = self.encode(batch.streams, batch.mask)
        real = batch.captions != PAD
        inputs, said = self._inputs(memory, batch.previous)
        inputs = inputs.flatten(0, 1)
        start = [
            state[name].repeat_interleave(real.shape[1], 0).transpose(0, 1)
            for name in ("hidden", "cell")
        ]
        # Most of a batch is padding, so captions are read in buckets of about one length.
        lengths, order = real.sum(-1).flatten().sort(stable=True)
        buckets = []
        for rows, longest in zip(
            order.chunk(_LENGTH_BUCKETS), lengths.chunk(_LENGTH_BUCKETS), strict=True
        ):
            words = max(1, int(longest[-1]))
            outputs, _ = self._run_lstm(inputs[rows, :words], *(part[:, rows] for part in start))
            buckets.append(functional.pad(outputs, (0, 0, 0, real.shape[2] - words)))
        hidden = torch.cat(buckets)[order.argsort()].view(*real.shape, -1)
        return self.logits(memory, self._query(hidden, said).flatten(1, 2))[real.flatten(1)]

    def _run_lstm(self, inputs: Tensor, *state: Tensor) -> tuple[Tensor, tuple[Tensor, ...]]:
        """In full precision, since oneDNN has no bf16 LSTM on some CPUs."""
        with torch.autocast(inputs.device.type, enabled=False):
            outputs, after = self.lstm(inputs.float(), tuple(part.float() for part in state))
        return outputs, after

    def _inputs(self, memory: Tensors, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """For tokens (clips, sentences, words), the LSTM's inputs and the sum of words so far."""
        offsets = self.shortlist_size * torch.arange(tokens.shape[0], device=tokens.device)
        keys = functional.embedding(tokens + offsets[:, None, None], memory["keys"].flatten(0, 1))
        words, cues = keys[..., :-_CUES], keys[..., -_CUES:]
        inputs = self.dropout(4 * words) + self.cue(cues) + memory["context"][:, None]
        return inputs, words.cumsum(2)

    def _query(self, hidden: Tensor, said: Tensor) -> Tensor:
        query: Tensor = self.query(self.dropout(hidden))
        return query - functional.pad(10 * self.spent * said, (0, _CUES))
