"""What both papers' models share: a recurrent decoder, unrolled over each caption."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from clipsay.models.config import ModelConfig
from clipsay.models.network import Batch, EncoderDecoder, Step, Tensors, step_mean
from clipsay.models.recurrent.gradients import StepEmbedding, StepLinear, deferred_gradients
from clipsay.models.recurrent.layers import Dropout, Standardise
from clipsay.text.vocabulary import PAD, START, Vocabulary

# From the logits of the last word and the captions' true one, the word to read next.
Feed = Callable[[Tensor, Tensor], Tensor]


class Unrolled(NamedTuple):
    """A decoder's pass over a batch. Captions of a clip share a row for as long as they agree."""

    outputs: Tensor  # (rows, width)
    traces: Tensors  # (rows, ...), with each row's "clip".
    rows: Tensor  # (clips, captions, words): the row that predicts each real word.


class Recurrent(EncoderDecoder):
    """Its `step` also takes plain rows, with each one's clip in `memory["clip"]`."""

    def __init__(self, config: ModelConfig, width: int, dropout: float) -> None:
        super().__init__(config)
        words = len(Vocabulary(config.words))
        self.dropout = Dropout(dropout)
        self.standardise = nn.ModuleDict({s: Standardise(w) for s, w in config.widths.items()})
        self.embedding = StepEmbedding(words, width)
        self.vocabulary = StepLinear(width, words)

    @abstractmethod
    def losses(self, batch: Batch, memory: Tensors, unrolled: Unrolled) -> Tensors: ...

    @deferred_gradients()
    def forward(self, batch: Batch, feed: Feed | None = None) -> Tensors:
        memory, state = self.encode(batch.streams, batch.mask)
        return self.losses(batch, memory, self.unroll(memory, state, batch.captions, feed))

    def logits(self, memory: Tensors, output: Tensor) -> Tensor:
        logits: Tensor = self.vocabulary(self.dropout(output))  # THVC Eq. 7, Shi et al. Eq. 9
        return logits

    @deferred_gradients()
    def unroll(
        self, memory: Tensors, state: Tensors, captions: Tensor, feed: Feed | None = None
    ) -> Unrolled:
        """Steps once for each distinct beginning of a clip's captions, and never for padding."""
        words, size = captions.flatten(0, 1), self.embedding.num_embeddings
        clip = torch.arange(len(captions), device=captions.device)
        state = {name: value[:, 0] for name, value in state.items()}
        row = clip.repeat_interleave(captions.shape[1])  # Each caption's, in the latest step.
        tokens, rows = torch.full_like(row, START), torch.zeros_like(words)
        steps: list[Step] = []
        for at, word in enumerate(words.unbind(1)):
            active = word != PAD
            distinct, row[active] = torch.unique((row * size + tokens)[active], return_inverse=True)
            parents = distinct // size
            clip = clip[parents]
            before = {name: value.index_select(0, parents) for name, value in state.items()}
            output, state, trace = self.step(memory | {"clip": clip}, before, distinct % size)
            row *= active
            rows[:, at] = row + sum(len(step.output) for step in steps)
            steps.append(Step(output, state, trace | {"clip": clip}))
            with torch.no_grad():
                tokens = feed(self.logits(memory, output)[row], word) if feed else word
        traces = {name: torch.cat([step.trace[name] for step in steps]) for name in steps[0].trace}
        return Unrolled(torch.cat([step.output for step in steps]), traces, rows.view_as(captions))

    def word_loss(self, captions: Tensor, memory: Tensors, unrolled: Unrolled) -> Tensor:
        """Cross-entropy summed over a caption's words, averaged over captions."""
        scores = self.logits(memory, unrolled.outputs).float().log_softmax(-1)
        real = captions != PAD
        chosen = scores.flatten().gather(0, (unrolled.rows * scores.shape[1] + captions)[real])
        return step_mean(-chosen.sum(), real[..., 0].sum())

    def row_names(self) -> dict[str, Sequence[str]]:
        """For each layer that has a row for every word or label, what its rows stand for."""
        vocabulary = Vocabulary(self.config.words)
        return dict.fromkeys(["embedding", "vocabulary"], vocabulary.decode(range(len(vocabulary))))

    def mismatched_layer(self, parent: "Recurrent") -> str | None:
        """A layer that could not inherit from `parent`, if there is one."""

        def shapes(model: Recurrent) -> set[tuple[str, torch.Size]]:
            grows, weights = model.row_names(), model.state_dict()
            layers = ((key.rpartition(".")[0], w.shape) for key, w in weights.items())
            return {(layer, shape[1:] if layer in grows else shape) for layer, shape in layers}

        return min((layer for layer, _ in shapes(self) ^ shapes(parent)), default=None)

    @torch.no_grad()
    def inherit(self, parent: "Recurrent") -> None:
        """Takes every weight of a model of the same shape that knew only some of these words."""
        names, old_names, old = self.row_names(), parent.row_names(), parent.state_dict()
        for key, weights in self.state_dict().items():
            if (layer := key.rpartition(".")[0]) in names:
                row_of = {name: row for row, name in enumerate(names[layer])}
                weights[[row_of[name] for name in old_names[layer]]] = old[key]
            else:
                weights.copy_(old[key])
