"""A model's CIDEr on clips that it does not learn from."""

from collections.abc import Callable, Sequence

from clipsay.arrays import Arrays, stack_streams
from clipsay.datasets import Clip
from clipsay.metrics.cider import cider
from clipsay.models.beam import beam_search
from clipsay.models.consensus import beam_of
from clipsay.models.network import EncoderDecoder, TorchNetwork, Trainable
from clipsay.models.rules import Rules
from clipsay.text.tokens import caption_words
from clipsay.text.vocabulary import Vocabulary

_CLIPS_AT_ONCE = 64


def write_captions(
    network: EncoderDecoder,
    clips: Sequence[Clip],
    streams: Callable[[Clip], Arrays],
    beam: int | None = None,
) -> list[str]:
    config, decoder = network.config, TorchNetwork(network.eval())
    vocabulary = Vocabulary(config.words)
    rules = Rules(vocabulary, config.search.max_words)
    captions = []
    for at in range(0, len(clips), _CLIPS_AT_ONCE):
        inputs = stack_streams([streams(clip) for clip in clips[at : at + _CLIPS_AT_ONCE]])
        for tokens in beam_search(decoder, *inputs, rules, beam_of(config.search, beam)):
            captions.append(" ".join(vocabulary.decode(tokens)))
    return captions


def validate(
    network: Trainable, clips: Sequence[Clip], write: Callable[[Trainable], list[str]]
) -> float:
    references = [[" ".join(caption_words(text)) for text in clip.captions] for clip in clips]
    return cider(write(network), references)
