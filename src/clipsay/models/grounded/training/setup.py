"""The grounded model's setup."""

from collections.abc import Sequence
from functools import partial
from itertools import chain

import numpy as np
import torch

from clipsay.datasets import Clip
from clipsay.errors import UsageError
from clipsay.features.extractor import Extractor
from clipsay.features.store import FeatureStore
from clipsay.models.config import ModelConfig
from clipsay.models.grounded.composer import Composer
from clipsay.models.grounded.grounder import Grounder, Sight
from clipsay.models.grounded.network import Grounded
from clipsay.models.grounded.packing import pack, unpack
from clipsay.models.grounded.settings import GROUNDER, GroundedSettings
from clipsay.models.grounded.training.fitting import Evidence, fit_grounder
from clipsay.models.grounded.training.growing import grow_grounder
from clipsay.models.grounded.training.lessons import examples
from clipsay.models.grounded.training.practice import SelfCritical
from clipsay.models.grounded.training.rewards import Rewards
from clipsay.models.network import EncoderDecoder, TorchNetwork
from clipsay.models.weights import load_network
from clipsay.progress import notice
from clipsay.text.english import is_foreign
from clipsay.text.sentences import is_english
from clipsay.text.vocabulary import Vocabulary
from clipsay.training.setup import TrainingData, TrainingSetup
from clipsay.training.words import caption_words

_MOST_WATCHED = 3000  # Clips whose video the grounder learns from; the rest teach by their text.


def training_setup(data: TrainingData) -> TrainingSetup:
    store, config = data.store, data.config
    assert isinstance(store, FeatureStore)
    assert isinstance(config.network, GroundedSettings)
    random = np.random.default_rng(config.training.seed)

    def words(clips: Sequence[Clip]) -> list[list[list[str]]]:
        return [[caption_words(text) for text in clip.captions] for clip in clips]

    clips = [data.clips[i] for i in random.permutation(len(data.clips))]
    written = words([*clips, *data.text])
    vocabulary = Vocabulary.build(chain.from_iterable(written), config.training.min_count)
    if start := data.start:
        _require_same_language(start.config.words, clips)
        vocabulary = Vocabulary([*dict.fromkeys([*start.config.words, *vocabulary.words])])
    watched = [store[clip] for clip in clips[:_MOST_WATCHED]]
    held_out = [store[clip] for clip in data.validation]
    notice(f"Grounding {len(vocabulary)} words in {len(watched)} videos.")
    evidence = Evidence(vocabulary, written, watched, words(data.validation), held_out)
    extractor = Extractor(config.recipe, store.engine)
    if start:
        grounder = grow_grounder(unpack(start.path / GROUNDER), evidence, extractor)
    else:
        grounder = fit_grounder(evidence, extractor, random)

    network = Grounded(
        ModelConfig(
            recipe=config.recipe,
            network=config.network,
            search=config.search,
            widths={name: stream.shape[1] for name, stream in watched[0].items()},
            labels={},
            words=vocabulary.words,
        )
    )
    _start_from_meanings(network, grounder)
    if start:
        _inherit(network, load_network(start))
    sights = [grounder.look(streams) for streams in held_out]
    most = config.search.max_words
    numbered = [[sentence[:most] for sentence in clip] for clip in evidence.numbered]
    frames = np.array([grounder.place(streams) for streams in watched])
    lessons = examples(grounder, frames, numbered, config.network.shortlist, random)
    write, files = partial(_write, grounder, sights), {GROUNDER: pack(grounder)}
    practice = partial(SelfCritical, rewards=Rewards(numbered, grounder))
    # CIDEr, which rewards practice, is undefined over one clip.
    return TrainingSetup(
        network, lessons, write, files, self_critical=practice if len(numbered) > 1 else None
    )


def _require_same_language(known: Sequence[str], clips: Sequence[Clip]) -> None:
    texts, words = [text for clip in clips for text in clip.captions], set(known)
    if is_english(known) and 2 * sum(is_foreign(text, words) for text in texts) > len(texts):
        raise UsageError("--from: that model writes English, and these captions are not in it")


def _write(grounder: Grounder, sights: Sequence[Sight], network: EncoderDecoder) -> list[str]:
    composer = Composer(network.config, grounder, TorchNetwork(network.eval()))
    return [" ".join(composer.compose(sight, brief=False)) for sight in sights]


@torch.no_grad()
def _start_from_meanings(network: Grounded, grounder: Grounder) -> None:
    """Words that look alike start alike, so a rare one is usable after a few sentences."""
    concepts, embedding = grounder.senses.concepts, network.embedding.weight
    vectors = torch.from_numpy(concepts.vectors)
    directions = torch.linalg.eigh(vectors.T @ vectors).eigenvectors.flip(1)
    meanings = (vectors @ directions[:, : embedding.shape[1] - 1])[concepts.of_word]
    embedding *= 0.4
    embedding[:, : meanings.shape[1]] += 0.1 * meanings / meanings.std()


@torch.no_grad()
def _inherit(network: Grounded, parent: EncoderDecoder) -> None:
    """Only the embedding has grown, by a row for each new word."""
    ours = network.state_dict()
    for name, weights in parent.state_dict().items():
        kept = ours[name][: len(weights)] if name == "embedding.weight" else ours[name]
        if kept.shape != weights.shape:
            raise UsageError(f"--from: the settings change the shape of the model's {name}")
        kept.copy_(weights)
