"""Thinking Hallucination for Video Captioning (Ullah and Mohanta, 2022)."""

import torch
from torch import Tensor, nn

from clipsay.models.attention import AdditiveAttention
from clipsay.models.captioner import Batch, Captioner, Step, Tensors, caption_loss
from clipsay.models.gates import RunningMemory, SourceTargetGate, StreamGate
from clipsay.models.heads import AuxiliaryHead, Standardise
from clipsay.runtime.config import ModelConfig
from clipsay.text.vocabulary import PAD, Vocabulary


class Thvc(Captioner):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.settings = settings = config.network
        width, visual_width = settings.width, settings.width * len(config.widths)
        words = len(Vocabulary(config.words))
        self.dropout = nn.Dropout(settings.dropout)
        self.standardise = nn.ModuleDict({s: Standardise(w) for s, w in config.widths.items()})
        self.project = nn.ModuleDict({s: nn.Linear(w, width) for s, w in config.widths.items()})
        self.heads = {s: AuxiliaryHead(width, len(names)) for s, names in config.labels.items()}
        for stream, head in self.heads.items():
            self.add_module(f"{stream}_head", head)
        self.attention = AdditiveAttention(width, width, settings.attention_width)
        self.stream_gate = StreamGate(visual_width, width, settings.gate_width)
        self.source_target_gate = SourceTargetGate(visual_width, width, width)
        self.embedding = nn.Embedding(words, width)
        self.lstm = nn.LSTMCell(visual_width + width, width)
        self.vocabulary = nn.Linear(width, words)

    def encode(self, streams: Tensors, mask: Tensor) -> tuple[Tensors, Tensors]:
        values = torch.stack([self._refine(name, streams[name]) for name in self.project], 1)
        memory = {"values": values, "keys": self.attention.key(values), "mask": mask}
        blank = values.new_zeros(len(values), 1, self.settings.width)
        state = {"hidden": blank, "cell": blank, "language": blank, "steps": blank[..., :1]}
        return memory, state | {"visual": blank.repeat(1, 1, len(streams))}

    def _refine(self, name: str, features: Tensor) -> Tensor:
        projected: Tensor = self.project[name](self.dropout(self.standardise[name](features)))
        return self.heads[name](projected) if name in self.heads else projected

    def step(self, memory: Tensors, state: Tensors, tokens: Tensor) -> Step:
        running, steps = RunningMemory(state["visual"], state["language"]), state["steps"] + 1
        attended, weights = self.attention(state["hidden"], **memory)  # Eq. 2
        visual = self.stream_gate(attended, running) * attended  # Eqs. 1, 3
        word = self.dropout(self.embedding(tokens))
        source_gate, target_gate = self.source_target_gate(visual, word, running)  # Eq. 5
        source, target = source_gate * visual, target_gate * word  # Eq. 4
        context = torch.cat([source, target], -1).flatten(0, 1)
        before = state["hidden"].flatten(0, 1), state["cell"].flatten(0, 1)
        hidden, cell = (x.view_as(word) for x in self.lstm(context, before))  # Eq. 6
        remembered = running.remember(source, target, steps)._asdict()
        trace = {
            "attention": weights,
            "source": source_gate.mean(-1),
            "target": target_gate.mean(-1),
        }
        return Step(hidden, {"hidden": hidden, "cell": cell, "steps": steps} | remembered, trace)

    def logits(self, memory: Tensors, output: Tensor) -> Tensor:
        logits: Tensor = self.vocabulary(self.dropout(output))  # Eq. 7
        return logits

    def forward(self, batch: Batch) -> Tensors:
        """The three terms of Eq. 13."""
        memory, state = self.encode(batch.streams, batch.mask)
        outputs, traces = self.unroll(memory, state, batch.previous)
        real = batch.captions != PAD
        refined = dict(zip(self.project, memory["values"].unbind(1), strict=True))

        heads = outputs.new_zeros(())
        for name, head in self.heads.items():  # Eq. 9
            heads = heads + head.loss(refined[name], batch.mask, batch.labels[name])

        weights = self.settings.coherence.model_dump()
        attention_mask = batch.mask[:, None, None].expand(*real.shape, -1)[real]
        attention = traces["attention"][real].transpose(1, 2)
        coherent = weights["attention"] * incoherence(attention, attention_mask)
        for name, features in refined.items():  # Eq. 11
            coherent = coherent + weights.get(name, 0) * incoherence(features, batch.mask)

        words = caption_loss(self.logits(memory, outputs[real]), batch.captions)  # Eq. 8
        return {"words": words, "heads": heads, "coherent": coherent}


def incoherence(values: Tensor, mask: Tensor) -> Tensor:
    """Eq. 12: the mean L1 step between neighbouring real frames of (rows, frames, width)."""
    pairs = mask[:, 1:] & mask[:, :-1]
    return (values.diff(dim=1).abs().mean(-1) * pairs).sum() / pairs.sum().clamp_min(1)
