"""THVC's three training strategies (section 4.6)."""

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional

from clipsay.models.network import Batch, Tensors, masked_mean, sample_tokens
from clipsay.models.recurrent.gradients import deferred_gradients
from clipsay.models.recurrent.layers import BidirectionalEncoder
from clipsay.models.recurrent.network import Recurrent, Unrolled
from clipsay.text.vocabulary import PAD
from clipsay.training.config import ScheduledSamplingConfig, TrainingConfig
from clipsay.training.setup import Objective


class ScheduledSampling(Objective):
    """Now and then, the decoder reads its own likeliest word instead (Bengio et al., 2015)."""

    def __init__(self, network: Recurrent, sampling: ScheduledSamplingConfig) -> None:
        super().__init__(network)
        self._sampling = sampling

    def forward(self, batch: Batch, epoch: int) -> Tensors:
        share = self._sampling.share(epoch)

        def feed(logits: Tensor, truth: Tensor) -> Tensor:
            own = torch.rand(truth.shape, device=truth.device) < share
            return torch.where(own, logits.argmax(-1), truth)

        terms: Tensors = self.captioner(batch, feed if share else None)
        return terms


class Discriminator(nn.Module):
    """Tells a decoder's teacher-forced states from its free-running ones."""

    def __init__(self, state_width: int, width: int) -> None:
        super().__init__()
        self.narrow = nn.Linear(state_width, width)
        self.encoder = BidirectionalEncoder(width)
        self.judge = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, 1))

    def forward(self, states: Tensor, real: Tensor) -> Tensor:
        """states: (captions, words, width). Gives each caption's logit of having been forced."""
        logits: Tensor = self.judge(self.encoder(self.narrow(states), real))[..., 0].float()
        return (logits * real).sum(1) / real.sum(1)


class ProfessorForcing(Objective):
    """The decoder also learns to run freely as it does when forced (Lamb et al., 2016)."""

    captioner: Recurrent

    # As in that paper, the decoder learns from the discriminator only above the first accuracy,
    # and the discriminator stops learning above the second.
    _LEAST_ACCURACY, _MOST_ACCURACY = 0.75, 0.99

    def __init__(self, network: Recurrent) -> None:
        super().__init__(network)
        width = network.vocabulary.in_features
        self.discriminator = Discriminator(width, max(width // 2, 1))

    @deferred_gradients()
    def forward(self, batch: Batch, epoch: int) -> Tensors:
        if not batch.captions.numel():
            return super().forward(batch, epoch)
        memory, state = self.captioner.encode(batch.streams, batch.mask)
        teacher_forced = self.captioner.unroll(memory, state, batch.captions)
        free_running = self.captioner.unroll(memory, state, batch.captions, _sampled)
        present = batch.captions[..., 0] != PAD
        forced, free = _states(teacher_forced, present), _states(free_running, present)
        real = batch.captions[present] != PAD

        logits = self.discriminator(torch.cat([forced, free]).detach(), real.repeat(2, 1))
        # Positive where the discriminator is right.
        margins = torch.cat([logits[: len(real)], -logits[len(real) :]])
        accuracy = masked_mean(margins > 0)
        own_loss = masked_mean(functional.softplus(-margins)) * (accuracy <= self._MOST_ACCURACY)
        adversarial = torch.zeros_like(own_loss)
        if accuracy > self._LEAST_ACCURACY:
            frozen = {name: w.detach() for name, w in self.discriminator.named_parameters()}
            free_logits = functional_call(self.discriminator, frozen, (free, real))
            adversarial = masked_mean(functional.softplus(-free_logits))
        # These names are keys of log.jsonl.
        terms = {"judging": own_loss, "fooling": adversarial, "discriminator_rate": accuracy}
        return self.captioner.losses(batch, memory, teacher_forced) | terms


def _sampled(logits: Tensor, truth: Tensor) -> Tensor:
    return sample_tokens(logits)


def _states(unrolled: Unrolled, present: Tensor) -> Tensor:
    return functional.embedding(unrolled.rows[present], unrolled.outputs)


def objective_of(network: Recurrent, schedule: TrainingConfig) -> Objective:
    if schedule.strategy == "teacher_forcing":
        return Objective(network)
    if schedule.strategy == "scheduled_sampling":
        return ScheduledSampling(network, schedule.sampling)
    return ProfessorForcing(network)
