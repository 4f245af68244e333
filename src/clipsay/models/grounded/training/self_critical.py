"""Self-critical training (Rennie et al., 2017): the decoder learns from its own sentences."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from clipsay.arrays import Array, Arrays
from clipsay.metrics.cider import Cider
from clipsay.metrics.ngrams import References, Sentences
from clipsay.models.grounded.grounder import Grounder, similarity
from clipsay.models.grounded.network import GroundedDecoder
from clipsay.models.grounded.search import CUES, SPECIAL_TOKENS
from clipsay.models.grounded.training.corpus import Tokens, clip_shares, mentions
from clipsay.models.network import Batch, EncoderDecoder, Tensors, sample_tokens, step_mean
from clipsay.text.vocabulary import END, PAD, START, UNKNOWN
from clipsay.training.setup import Objective

_SAMPLES = 6  # Sentences for each clip. Their mean reward is the baseline.
_LONG = 13  # Words. Up to here, a specific sentence gains by making room for more.
# Each pair is for the specific style, then the brief one.
_KL_WEIGHTS = 0.06, 0.02
_REWARD_WEIGHTS = {
    "cider": (1, 1),
    "similarity": (3.5, 0.3),
    "confirmed": (1.5, 0),  # Its content words that the clip's captions have, by how rare they are.
    "unconfirmed": (-0.05, 0),  # The number of its other content words.
    "length": (0.07, 0),
    "redundancy": (-2, -1),
    "unseen_ngrams": (-0.22, -0.03),
    "grammatical": (0.6, 0.2),
}


class Rewards:
    """Of sampled sentences, against the captions of the training `clips`."""

    def __init__(self, clips: Sequence[Sequence[Tokens]], grounder: Grounder) -> None:
        self._clips, self._grounder = clips, grounder

    def __call__(self, streams: Arrays, positions: Array) -> Array:
        """From shortlist positions (clips, sentences, words) to rewards (clips, sentences)."""
        rows = np.arange(len(positions)).repeat(positions.shape[1])
        by_sentence = {name: stream[rows] for name, stream in streams.items()}
        terms = self._terms(by_sentence, positions.reshape(len(rows), -1))
        styles = by_sentence["brief"][:, 0]
        weighted = [terms[name] * np.take(pair, styles) for name, pair in _REWARD_WEIGHTS.items()]
        return np.reshape(np.sum(weighted, 0), positions.shape[:2])

    def _terms(self, streams: Arrays, positions: Array) -> dict[str, Array]:
        concepts, usage = self._grounder.concepts, self._grounder.usage
        clips, written = streams["clip"][:, 0], np.take_along_axis(streams["words"], positions, 1)
        sentences = [row[row >= SPECIAL_TOKENS].tolist() for row in written]
        mentioned = mentions(sentences, concepts)
        used = np.unique(mentioned.indices)
        said, shares = (rows[:, used].toarray() for rows in (mentioned, self._shares[clips]))
        content = said * (concepts.kinds[used] > 0)
        rows, at = np.nonzero(written >= SPECIAL_TOKENS)
        columns = np.searchsorted(used, concepts.of_word[written[rows, at]])
        cues, relevance = streams["cues"][rows, positions[rows, at]], np.zeros_like(said)
        relevance[rows, columns] = cues[:, CUES.index("relevance")]
        embeddings = said @ self._grounder.sentence_embedding.concepts[used]
        repeats = np.bincount(rows, concepts.kinds[used][columns] > 0, len(said)) - content.sum(1)
        synonyms = (said @ np.triu(concepts.redundancy(used), 1) * said).sum(1)
        return {
            "cider": self._cider.statistics(Sentences(list(map(_line, sentences))), clips) / 100,
            "similarity": similarity(relevance.sum(1), np.square(embeddings).sum(1)),
            "confirmed": (content * np.sqrt(shares)) @ concepts.idf[used],
            "unconfirmed": (content * (shares == 0)).sum(1),
            "length": np.minimum(list(map(len, sentences)), _LONG),
            "redundancy": synonyms + repeats / 4,
            "unseen_ngrams": usage.unseen_ngram_penalty(written),
            "grammatical": np.array(list(map(usage.is_grammatical, sentences))),
        }

    @cached_property
    def _shares(self) -> csr_array:
        return clip_shares(self._clips, self._grounder.concepts)

    @cached_property
    def _cider(self) -> Cider:
        return Cider(References([list(map(_line, clip)) for clip in self._clips]))


class SelfCritical(Objective):
    """The policy gradient, plus the KL divergence from the decoder as teacher forcing left it.

    Without the second, the decoder would learn to game the rewards, and stop writing English.
    """

    captioner: GroundedDecoder

    def __init__(self, network: EncoderDecoder, rewards: Rewards) -> None:
        super().__init__(network)
        self._rewards = rewards
        # The reference decoder. Checkpoints store it under this name.
        self.taught = deepcopy(self.captioner).requires_grad_(False)

    def forward(self, batch: Batch, epoch: int) -> Tensors:
        for module in self.modules():  # Sentences must be scored by the policy that sampled them.
            if isinstance(module, torch.nn.Dropout):
                module.eval()
        sampled = replace(batch, captions=self._sample(batch))
        real, brief = sampled.captions != PAD, batch.streams["brief"]
        streams = {name: stream.cpu().numpy() for name, stream in batch.streams.items()}
        earned = self._rewards(streams, sampled.captions.cpu().numpy())
        rewards = torch.as_tensor(earned, dtype=torch.float32, device=real.device)

        def by_word(values: Tensor) -> Tensor:
            return values[..., None].expand_as(real)[real]

        policy, reference = (
            _without_special_tokens(decoder.teacher_force(sampled)).log_softmax(-1)
            for decoder in (self.captioner, self.taught)
        )
        chosen = policy.gather(1, sampled.captions[real][:, None])[:, 0]
        gain = (by_word(rewards - rewards.mean(1, keepdim=True)) * chosen).sum()
        kl_weights = by_word(torch.tensor(_KL_WEIGHTS, device=real.device)[brief])
        kl = (kl_weights * (policy.exp() * (policy - reference)).sum(1)).sum()
        count = real[..., 0].sum()
        # These names are keys of log.jsonl.
        terms = {"regret": step_mean(-gain, count), "straying": step_mean(kl, count)}
        return terms | {"reward_rate": rewards.mean()}

    @torch.no_grad()
    def _sample(self, batch: Batch) -> Tensor:
        """(clips, sentences, words), as positions in each clip's shortlist."""
        memory, state = self.captioner.encode(batch.streams, batch.mask)
        state = {name: value.repeat(1, _SAMPLES, 1) for name, value in state.items()}
        tokens = torch.full((len(batch.mask), _SAMPLES), START, device=batch.mask.device)
        written: list[Tensor] = []
        ended = tokens == END
        while len(written) <= self.captioner.config.search.max_words and not ended.all():
            output, state, _ = self.captioner.step(memory, state, tokens)
            logits = _without_special_tokens(self.captioner.logits(memory, output))
            tokens = sample_tokens(logits.flatten(0, 1)).view_as(ended).where(~ended, PAD)
            written.append(tokens)
            ended = ended | (tokens == END)
        return torch.stack(written, -1)


def _without_special_tokens(logits: Tensor) -> Tensor:
    """Sampling and scoring must rule out the same tokens, or the gradient drifts into them."""
    banned = torch.tensor([PAD, START, UNKNOWN], device=logits.device)
    return logits.float().index_fill(-1, banned, -1e4)


def _line(sentence: Tokens) -> str:
    return " ".join(map(str, sentence))
