"""What a paper's model does inside as it writes: its confidence, attention and gates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from clipsay.arrays import Arrays, stack_streams
from clipsay.datasets import Clip
from clipsay.features.store import Store
from clipsay.models.beam import beam_search
from clipsay.models.config import ModelConfig
from clipsay.models.consensus import beam_of
from clipsay.models.folder import ModelFolder
from clipsay.models.network import EncoderDecoder, Tensors, TorchNetwork
from clipsay.models.rules import Rules
from clipsay.models.weights import load_network
from clipsay.text.vocabulary import PAD, START, Vocabulary

_CLIPS_AT_ONCE = 64


@dataclass(frozen=True)
class Trace:
    """A model's own caption of one clip. What a model has no part for is empty, or None."""

    words: list[str]
    frames: int
    confidence: list[float]  # The probability of each word.
    source: list[float]  # The mean of the source gate as each word is written (THVC Eq. 5).
    target: list[float]
    attention: Mapping[str, list[list[float]]]  # By stream: (words, frames).
    phrases: list[str]
    boundary_frames: list[int] | None  # Those that open a new chunk of the video.


def trace_clips(folder: ModelFolder, clips: Sequence[Clip], store: Store) -> list[Trace]:
    network, traces = load_network(folder).eval(), []
    for at in range(0, len(clips), _CLIPS_AT_ONCE):
        traces += _trace_batch(network, [store[clip] for clip in clips[at : at + _CLIPS_AT_ONCE]])
    return traces


@torch.no_grad()
def _trace_batch(network: EncoderDecoder, clips: Sequence[Arrays]) -> list[Trace]:
    """Searches as captioning does, and then reads the chosen sentences again."""
    config, vocabulary = network.config, Vocabulary(network.config.words)
    streams, mask = stack_streams(clips)
    rules = Rules(vocabulary, config.search.max_words)
    written = beam_search(TorchNetwork(network), streams, mask, rules, beam_of(config.search))

    tensors = {name: torch.as_tensor(stream) for name, stream in streams.items()}
    memory, state = network.encode(tensors, torch.as_tensor(mask))
    tokens = pad_sequence([torch.tensor([START, *each]) for each in written], True, PAD)
    steps = []
    for previous, word in pairwise(tokens[..., None].unbind(1)):
        output, state, trace = network.step(memory, state, previous)
        probabilities = network.logits(memory, output).softmax(-1)
        steps.append(trace | {"confidence": probabilities.gather(-1, word[..., None])[..., 0]})
    traced = {name: torch.cat([step[name] for step in steps], 1) for name in steps[0]}
    return [
        _trace(
            config,
            vocabulary.decode(each),
            {name: values[at, : len(each)] for name, values in traced.items()},
            memory["boundaries"][at] if "boundaries" in memory else None,
            frames=int(mask[at].sum()),
        )
        for at, each in enumerate(written)
    ]


def _trace(
    config: ModelConfig, words: list[str], traced: Tensors, cuts: Tensor | None, frames: int
) -> Trace:
    attention, phrases = {}, []
    if "attention" in traced:
        weights = traced["attention"][..., :frames].transpose(0, 1).tolist()
        names = config.widths if len(weights) == len(config.widths) else [" + ".join(config.widths)]
        attention = dict(zip(names, weights, strict=True))
    if "boundary" in traced:
        ends = [at for at, ended in enumerate(traced["boundary"][:-1], 1) if ended]
        phrases = [" ".join(words[a:b]) for a, b in pairwise([0, *ends, len(words)])]
    confidence, source, target = (
        traced[name].tolist() if name in traced else []
        for name in ("confidence", "source", "target")
    )
    opening = None if cuts is None else cuts[:frames].nonzero()[:, 0].tolist()
    return Trace(words, frames, confidence, source, target, attention, phrases, opening)
