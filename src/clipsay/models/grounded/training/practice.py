"""Self-critical training (Rennie et al., 2017): the decoder learns from its own sentences."""

from copy import deepcopy
from dataclasses import replace

import torch
from torch import Tensor

from clipsay.models.grounded.network import Grounded
from clipsay.models.grounded.training.rewards import Rewards
from clipsay.models.means import step_mean
from clipsay.models.network import Batch, EncoderDecoder, Tensors, draw
from clipsay.text.vocabulary import END, PAD, START, UNKNOWN
from clipsay.training.setup import Objective

_SENTENCES = 6  # For each clip. Each is judged against their mean.
_LOYALTY = 0.06, 0.02  # Specific, then brief: what straying from the taught decoder costs, a nat.


class SelfCritical(Objective):
    captioner: Grounded

    def __init__(self, network: EncoderDecoder, rewards: Rewards) -> None:
        super().__init__(network)
        self._rewards = rewards
        # Rewards alone would teach it to game them; what people wrote keeps it to English.
        self.taught = deepcopy(self.captioner).requires_grad_(False)

    def forward(self, batch: Batch, epoch: int) -> Tensors:
        for module in self.modules():  # Noise would hide what was drawn from what is scored.
            if isinstance(module, torch.nn.Dropout):
                module.eval()
        drawn = replace(batch, captions=self._write(batch))
        real, brief = drawn.captions != PAD, batch.streams["brief"]
        streams = {name: stream.cpu().numpy() for name, stream in batch.streams.items()}
        earned = self._rewards(streams, drawn.captions.cpu().numpy())
        rewards = torch.as_tensor(earned, dtype=torch.float32, device=real.device)

        def by_word(values: Tensor) -> Tensor:
            return values[..., None].expand_as(real)[real]

        ours, taught = (
            _sayable(m.read(drawn)).log_softmax(-1) for m in (self.captioner, self.taught)
        )
        chosen = ours.gather(1, drawn.captions[real][:, None])[:, 0]
        gain = (by_word(rewards - rewards.mean(1, keepdim=True)) * chosen).sum()
        loyalty = by_word(torch.tensor(_LOYALTY, device=real.device)[brief])
        straying = (loyalty * (ours.exp() * (ours - taught)).sum(1)).sum()
        count = real[..., 0].sum()
        terms = {"regret": step_mean(-gain, count), "straying": step_mean(straying, count)}
        return terms | {"reward_rate": rewards.mean()}

    @torch.no_grad()
    def _write(self, batch: Batch) -> Tensor:
        """(clips, sentences, words), as places in each clip's list."""
        memory, state = self.captioner.encode(batch.streams, batch.mask)
        state = {name: value.repeat(1, _SENTENCES, 1) for name, value in state.items()}
        tokens = torch.full((len(batch.mask), _SENTENCES), START, device=batch.mask.device)
        written: list[Tensor] = []
        ended = tokens == END
        while len(written) <= self.captioner.config.search.max_words and not ended.all():
            output, state, _ = self.captioner.step(memory, state, tokens)
            logits = _sayable(self.captioner.logits(memory, output))
            written.append(tokens := draw(logits.flatten(0, 1)).view_as(ended).where(~ended, PAD))
            ended = ended | (tokens == END)
        return torch.stack(written, -1)


def _sayable(logits: Tensor) -> Tensor:
    """Drawing and scoring must rule out the same marks, or the gradient drifts into them."""
    marks = torch.tensor([PAD, START, UNKNOWN], device=logits.device)
    return logits.float().index_fill(-1, marks, -1e4)
