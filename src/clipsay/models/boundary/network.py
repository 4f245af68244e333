"""The boundary-aware network. Equation numbers are those of Shi et al."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from clipsay.models.boundary.layers import (
    BoundaryEncoder,
    FlatDecoder,
    HierarchicalDecoder,
    VideoPredictor,
)
from clipsay.models.boundary.settings import BoundarySettings
from clipsay.models.config import ModelConfig
from clipsay.models.network import Batch, Step, Tensors, masked_mean, mean_frame
from clipsay.models.recurrent.layers import AdditiveAttention, BidirectionalEncoder, Gru
from clipsay.models.recurrent.network import Feed, Recurrent, Unrolled
from clipsay.text.vocabulary import END, PAD

# A gate is free to mark anything from every seventh to every second step as a boundary.
_LEAST_RATE, _MOST_RATE = 1 / 7, 1 / 2


class BoundaryAware(Recurrent):
    def __init__(self, config: ModelConfig) -> None:
        settings = config.network
        assert isinstance(settings, BoundarySettings)
        super().__init__(config, settings.width, settings.dropout)
        self.settings, self.uncaptioned_share = settings, settings.prediction
        width, feature_width = settings.width, sum(config.widths.values())
        attended_width = 2 * width if settings.attention else 0

        def attention() -> AdditiveAttention:
            return AdditiveAttention(2 * width, width, settings.attention_width)

        self.project = nn.Linear(feature_width, width)
        self.bidirectional = BidirectionalEncoder(width)
        if settings.boundary_encoder:
            self.boundary_encoder = BoundaryEncoder(width)
        else:
            self.summarise = nn.Linear(2 * width, width)
        self.attention = attention() if settings.attention else None
        decoder = HierarchicalDecoder if settings.hierarchy else FlatDecoder
        self.decoder = decoder(width, attended_width)
        if settings.prediction:
            self.predictor = VideoPredictor(width, attended_width, feature_width, settings.dropout)
        unshared = settings.prediction and settings.attention and not settings.shared_attention
        self.predictor_attention = attention() if unshared else None

    def encode(self, streams: Tensors, mask: Tensor) -> tuple[Tensors, Tensors]:
        features = self._features(streams)
        memory, hidden = self._encode(features, mask, self.attention, self.decoder.gru)
        return memory, self.decoder.start(hidden[:, None])

    def _features(self, streams: Tensors) -> Tensor:
        return torch.cat([scale(streams[name]) for name, scale in self.standardise.items()], -1)

    def _encode(
        self, features: Tensor, mask: Tensor, attention: AdditiveAttention | None, decoder: Gru
    ) -> tuple[Tensors, Tensor]:
        """The memory, and the state that `decoder` starts from."""
        frames = self.project(features)
        encoded = self.dropout(self.bidirectional(frames, mask))
        memory = {"mask": mask}
        if attention is not None:
            memory |= {"values": encoded[:, None], "keys": attention.key(encoded[:, None])}
        if self.settings.boundary_encoder:
            hidden, memory["boundaries"] = self.boundary_encoder(frames, mask)
            return memory, self.dropout(hidden)
        # Section 3.1: the decoder's first input is the mean of the encoded frames.
        mean = self.summarise(mean_frame(encoded, mask))
        first = functional.pad(mean, (0, decoder.input_size - decoder.hidden_size))
        return memory, decoder(first, torch.zeros_like(mean))

    def step(self, memory: Tensors, state: Tensors, tokens: Tensor) -> Step:
        attend = partial(_attend, self.attention, memory)
        step: Step = self.decoder(self.embedding(tokens), state, attend)
        return step

    def forward(self, batch: Batch, feed: Feed | None = None) -> Tensors:
        """One task a step. The other's decoder gets no gradient, so the optimiser leaves it."""
        if batch.captions.numel():
            return super().forward(batch, feed)
        predicted, truth, real = self.predict(batch.streams, batch.mask)
        error = masked_mean((predicted - truth).square().mean(-1), real)  # Eq. 25
        return {"prediction": self.settings.prediction_weight * error}

    def predict(self, streams: Tensors, mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each clip's second half from its first: as predicted, as it is, and its real frames."""
        features, frames = self._features(streams), mask.shape[1]
        lengths = mask.sum(1, keepdim=True)
        seen, positions = (lengths // 2).clamp_min(1), torch.arange(frames, device=mask.device)
        most_seen, attention = int(seen.max()), self.predictor_attention or self.attention
        memory, hidden = self._encode(
            features[:, :most_seen], positions[:most_seen] < seen, attention, self.predictor.gru
        )
        memory["clip"] = torch.arange(len(mask), device=mask.device)
        unseen = seen + positions[: frames - frames // 2]
        predicted = self.predictor(hidden, partial(_attend, attention, memory), unseen.shape[1])
        truth = features[memory["clip"][:, None], unseen.clamp_max(frames - 1)]
        return predicted, truth, unseen < lengths

    def losses(self, batch: Batch, memory: Tensors, unrolled: Unrolled) -> Tensors:
        rates = {}
        if self.settings.boundary_encoder:
            rates["video_rate"] = masked_mean(memory["boundaries"][:, 1:], batch.mask[:, 1:])
        if self.settings.hierarchy:
            rows = unrolled.rows[(batch.captions != PAD) & (batch.captions != END)]
            rates["phrase_rate"] = masked_mean(unrolled.traces["boundary"].index_select(0, rows))
        terms = {"words": self.word_loss(batch.captions, memory, unrolled)}  # Eq. 24
        if rates:
            each = torch.stack(list(rates.values()))
            excess = (each - each.clamp(_LEAST_RATE, _MOST_RATE)).abs().sum()
            terms["balance"] = self.settings.gate_balance * excess
        return terms | rates


def _attend(
    attention: AdditiveAttention | None, memory: Tensors, query: Tensor
) -> tuple[Tensor, Tensors]:
    """Eqs. 5 to 7. With no attention, nothing: a tensor of no width."""
    if attention is None:
        return query[..., :0], {}
    attended, weights = attention(
        query, memory["keys"], memory["values"], memory["mask"], memory.get("clip")
    )
    return attended, {"attention": weights}
