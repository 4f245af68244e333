"""Shi et al.'s boundary-aware encoder, their two word decoders, and their video predictor."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from clipsay.models.network import Step, Tensors
from clipsay.models.recurrent.gradients import StepLinear, deferred_gradients
from clipsay.models.recurrent.layers import Dropout, Gru

# From a decoder's state, the frames that it attends to (Eq. 5) and a trace of their weights.
Attend = Callable[[Tensor], tuple[Tensor, Tensors]]


def binary(logits: Tensor) -> Tensor:
    """0 or 1, with the gradient of the sigmoid that it rounds: the straight-through estimator."""
    soft = logits.float().sigmoid()
    return (soft > 0.5).to(soft.dtype) + (soft - soft.detach())


class BoundaryEncoder(nn.Module):
    """A GRU over each chunk of like frames, and another over the chunks (section 3.2.2)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.lower, self.upper = Gru(width, width), Gru(width, width)
        self.detect = nn.Linear(2 * width, 1)

    @deferred_gradients()
    def forward(self, frames: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Gives the last state (clips, width), and a 1 for each frame that opens a new chunk."""
        first, *rest = frames.unbind(1)
        video = torch.zeros_like(first, dtype=self.detect.weight.dtype)
        chunk, boundaries = self.lower(first, video), [video[:, :1]]
        for frame, real in zip(rest, mask[..., None].unbind(1)[1:], strict=True):
            boundary = binary(self.detect(torch.cat([frame, chunk], -1))) * real  # Eq. 20
            video = video + boundary * (self.upper(chunk, video) - video)  # Eq. 22
            chunk = torch.where(real, self.lower(frame, (1 - boundary) * chunk), chunk)  # 19, 21
            boundaries.append(boundary)
        return self.upper(chunk, video), torch.cat(boundaries, -1)


class FlatDecoder(nn.Module):
    """One GRU (Eq. 2)."""

    def __init__(self, width: int, attended_width: int) -> None:
        super().__init__()
        self.gru = Gru(width + attended_width, width)

    def start(self, hidden: Tensor) -> Tensors:
        return {"hidden": hidden}

    def forward(self, word: Tensor, state: Tensors, attend: Attend) -> Step:
        attended, trace = attend(state["hidden"])
        hidden = self.gru(torch.cat([word, attended], -1), state["hidden"])
        return Step(hidden, {"hidden": hidden}, trace)


class BinaryGatedGru(nn.Module):
    """The phrase-level GRU, which also decides where its phrase ends (Fig. 3)."""

    def __init__(self, input_width: int, width: int) -> None:
        super().__init__()
        self.gates = StepLinear(input_width + 2 * width, 2 * width)
        self.candidate = StepLinear(input_width + 2 * width, width, bias=False)
        self.goes_on = nn.Linear(2 * width, 1)

    def forward(self, inputs: Tensor, sentence: Tensor, phrase: Tensor) -> tuple[Tensor, Tensor]:
        """Gives the output, and s: 1 where the phrase goes on after the word that it predicts."""
        gates = self.gates(torch.cat([sentence, inputs, phrase], -1)).sigmoid()
        update, reset = gates.chunk(2, -1)  # Eqs. 10, 11
        candidate = self.candidate(torch.cat([reset * phrase, sentence, inputs], -1)).tanh()  # 12
        output = phrase + update * (candidate - phrase)  # Eq. 13
        return output, binary(self.goes_on(torch.cat([output, sentence], -1)))  # Eqs. 14, 17


class HierarchicalDecoder(nn.Module):
    """A GRU over phrases that guides a GRU over their words (section 3.2.1)."""

    def __init__(self, width: int, attended_width: int) -> None:
        super().__init__()
        self.gru = Gru(width, width)
        self.phrase = BinaryGatedGru(width + attended_width, width)

    def start(self, hidden: Tensor) -> Tensors:
        zeros = torch.zeros_like(hidden)
        return {"hidden": hidden, "phrase": zeros, "finished": zeros, "boundary": zeros[..., :1]}

    def forward(self, word: Tensor, state: Tensors, attend: Attend) -> Step:
        hidden = self.gru(state["finished"], state["hidden"])  # Eq. 4
        attended, trace = attend(hidden)
        output, goes_on = self.phrase(torch.cat([word, attended], -1), hidden, state["phrase"])
        boundary = 1 - goes_on
        after = {
            "hidden": hidden,
            "phrase": goes_on * output,  # Eq. 15
            "finished": boundary * output,  # Eq. 16
            "boundary": boundary,
        }
        return Step(output, after, trace | {"boundary": boundary[..., 0]})


class VideoPredictor(nn.Module):
    """Writes frames' features as a decoder writes words (Eq. 23)."""

    def __init__(self, width: int, attended_width: int, feature_width: int, dropout: float) -> None:
        super().__init__()
        self.embed = StepLinear(feature_width, width, bias=False)
        self.gru = Gru(width + attended_width, width)
        self.dropout = Dropout(dropout)
        self.features = StepLinear(width, feature_width)

    @deferred_gradients()
    def forward(self, hidden: Tensor, attend: Attend, count: int) -> Tensor:
        """hidden: (clips, width). Gives (clips, count, feature width)."""
        frames = [hidden.new_zeros(len(hidden), self.features.out_features)]
        for _ in range(count):
            hidden = self.gru(torch.cat([self.embed(frames[-1]), attend(hidden)[0]], -1), hidden)
            frames.append(self.features(self.dropout(hidden)))
        return torch.stack(frames[1:], 1)
