"""THVC's network. Equation numbers are the paper's."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from clipsay.models.config import ModelConfig
from clipsay.models.network import Batch, Step, Tensors, masked_mean
from clipsay.models.recurrent.gradients import StepLinear
from clipsay.models.recurrent.layers import AdditiveAttention, Lstm
from clipsay.models.recurrent.network import Recurrent, Unrolled
from clipsay.models.thvc.layers import AuxiliaryHead, RunningMemory, SourceTargetGate, StreamGate
from clipsay.models.thvc.settings import ThvcSettings
from clipsay.text.vocabulary import PAD


class Thvc(Recurrent):
    def __init__(self, config: ModelConfig) -> None:
        settings = config.network
        assert isinstance(settings, ThvcSettings)
        super().__init__(config, settings.width, settings.dropout)
        self.settings = settings
        width, visual_width = settings.width, settings.width * len(config.widths)
        self.project = nn.ModuleDict({s: StepLinear(w, width) for s, w in config.widths.items()})
        labels = config.labels if settings.heads else {}
        self.heads = {s: AuxiliaryHead(width, len(names)) for s, names in labels.items()}
        for stream, head in self.heads.items():
            self.add_module(f"{stream}_head", head)
        self.attention = AdditiveAttention(width, width, settings.attention_width)
        if settings.stream_gate:
            self.stream_gate = StreamGate(visual_width, width, settings.gate_width)
        if settings.source_target_gate:
            self.source_target_gate = SourceTargetGate(visual_width, width, width)
        if settings.memory == "decoder":
            self.recall = StepLinear(width, visual_width)
        self.lstm = Lstm(visual_width + width, width)

    def encode(self, streams: Tensors, mask: Tensor) -> tuple[Tensors, Tensors]:
        values = torch.stack([self._refine(name, streams[name]) for name in self.project], 1)
        memory = {"values": values, "keys": self.attention.key(values), "mask": mask}
        zeros = self.vocabulary.bias.new_zeros(len(values), 1, self.settings.width)
        state = {"hidden": zeros, "cell": zeros}
        if self.settings.memory == "running":
            visual = zeros.repeat(1, 1, len(self.project))
            state |= {"visual": visual, "language": zeros, "steps": zeros[..., :1]}
        return memory, state

    def _refine(self, name: str, features: Tensor) -> Tensor:
        projected: Tensor = self.project[name](self.dropout(self.standardise[name](features)))
        return self.heads[name](projected) if name in self.heads else projected

    def step(self, memory: Tensors, state: Tensors, tokens: Tensor) -> Step:
        gate_memory = self._gate_memory(state)
        source, weights = self.attention(state["hidden"], **memory)  # Eq. 2
        target, trace = self.dropout(self.embedding(tokens)), {"attention": weights}
        if self.settings.stream_gate:
            source = self.stream_gate(source, gate_memory) * source  # Eqs. 1, 3
        if self.settings.source_target_gate:
            source_gate, target_gate = self.source_target_gate(source, target, gate_memory)  # Eq. 5
            source, target = source_gate * source, target_gate * target
            trace |= {"source": source_gate.mean(-1), "target": target_gate.mean(-1)}
        context = torch.cat([source, target], -1)  # Eq. 4
        hidden, cell = self.lstm(context, state["hidden"], state["cell"])  # Eq. 6
        after = {"hidden": hidden, "cell": cell}
        if self.settings.memory == "running":
            after["steps"] = state["steps"] + 1
            after |= gate_memory.updated(source, target, after["steps"])._asdict()
        return Step(hidden, after, trace)

    def _gate_memory(self, state: Tensors) -> RunningMemory:
        if self.settings.memory == "running":
            return RunningMemory(state["visual"], state["language"])
        return RunningMemory(self.recall(state["hidden"]), state["hidden"])

    def losses(self, batch: Batch, memory: Tensors, unrolled: Unrolled) -> Tensors:
        """The three terms of Eq. 13."""
        refined = dict(zip(self.project, memory["values"].unbind(1), strict=True))
        heads = self.vocabulary.bias.new_zeros(())
        for name, head in self.heads.items():  # Eq. 9
            heads = heads + head.loss(refined[name], batch.mask, batch.labels[name])

        weights = self.settings.coherence.model_dump()
        rows = unrolled.rows[batch.captions != PAD]
        attention = unrolled.traces["attention"].index_select(0, rows).transpose(1, 2)
        frames = batch.mask[unrolled.traces["clip"][rows]]
        coherent = weights["attention"] * incoherence(attention, frames)
        for name, features in refined.items():  # Eq. 11
            coherent = coherent + weights.get(name, 0) * incoherence(features, batch.mask)

        words = self.word_loss(batch.captions, memory, unrolled)  # Eq. 8
        return {"words": words, "heads": heads, "coherent": coherent}

    def row_names(self) -> dict[str, Sequence[str]]:
        labels = {f"{stream}_head.classify": names for stream, names in self.config.labels.items()}
        return super().row_names() | labels


def incoherence(values: Tensor, mask: Tensor) -> Tensor:
    """Eq. 12: the mean L1 step between neighbouring real frames of (rows, frames, width)."""
    return masked_mean(values.diff(dim=1).abs().mean(-1), mask[:, 1:])
