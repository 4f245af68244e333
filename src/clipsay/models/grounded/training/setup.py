"""Fits the grounder, and gives the training loop a decoder and its examples."""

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
from clipsay.models.grounded.grounder import ConceptScores, Grounder, load_grounder, serialise
from clipsay.models.grounded.network import GroundedDecoder
from clipsay.models.grounded.search import SentenceSearch
from clipsay.models.grounded.settings import GROUNDER, GroundedSettings
from clipsay.models.grounded.training.corpus import Corpus
from clipsay.models.grounded.training.examples import make_examples
from clipsay.models.grounded.training.grounder import finetune_grounder, fit_grounder
from clipsay.models.grounded.training.self_critical import Rewards, SelfCritical
from clipsay.models.network import EncoderDecoder, TorchNetwork
from clipsay.models.weights import load_network
from clipsay.progress import notice
from clipsay.text.english import is_foreign
from clipsay.text.sentences import is_english
from clipsay.text.tokens import caption_words
from clipsay.text.vocabulary import Vocabulary
from clipsay.training.setup import TrainingData, TrainingSetup

_MOST_VIDEOS = 3000  # Of any further clips, only the captions are learnt.


def training_setup(data: TrainingData) -> TrainingSetup:
    store, config = data.store, data.config
    assert isinstance(store, FeatureStore)
    assert isinstance(config.network, GroundedSettings)
    random = np.random.default_rng(config.training.seed)

    def words(clips: Sequence[Clip]) -> list[list[list[str]]]:
        return [[caption_words(text) for text in clip.captions] for clip in clips]

    clips = [data.clips[i] for i in random.permutation(len(data.clips))]
    captions = words([*clips, *data.text])
    vocabulary = Vocabulary.build(chain.from_iterable(captions), config.training.min_count)
    if start := data.start:
        _require_same_language(start.config.words, clips)
        vocabulary = Vocabulary([*dict.fromkeys([*start.config.words, *vocabulary.words])])
    videos = [store[clip] for clip in clips[:_MOST_VIDEOS]]
    held_out = [store[clip] for clip in data.validation]
    notice(f"Learning {len(vocabulary.words)} words from {len(videos)} videos.")
    corpus = Corpus(vocabulary, captions, videos, words(data.validation), held_out)
    backbones = Extractor(config.recipe, store.engine)
    if start:
        grounder = finetune_grounder(load_grounder(start.path / GROUNDER), corpus, backbones)
    else:
        grounder = fit_grounder(corpus, backbones, random)

    network = GroundedDecoder(
        ModelConfig(
            recipe=config.recipe,
            network=config.network,
            search=config.search,
            widths={name: stream.shape[1] for name, stream in videos[0].items()},
            labels={},
            words=vocabulary.words,
        )
    )
    _initialise_embedding(network, grounder)
    if start:
        _inherit(network, load_network(start))
    scores = [grounder.score_clip(streams) for streams in held_out]
    most = config.search.max_words
    tokens = [[sentence[:most] for sentence in clip] for clip in corpus.tokens]
    frames = np.array([grounder.embed(streams) for streams in videos])
    self_critical = partial(SelfCritical, rewards=Rewards(tokens, grounder))
    return TrainingSetup(
        network,
        make_examples(grounder, frames, tokens, config.network.shortlist, random),
        write=partial(_write, grounder, scores),
        files={GROUNDER: serialise(grounder)},
        # CIDEr, which is part of the reward, is undefined over one clip.
        self_critical=self_critical if len(tokens) > 1 else None,
    )


def _require_same_language(known: Sequence[str], clips: Sequence[Clip]) -> None:
    texts, words = [text for clip in clips for text in clip.captions], set(known)
    if is_english(known) and 2 * sum(is_foreign(text, words) for text in texts) > len(texts):
        raise UsageError("--from: that model writes English, and these captions are not in it")


def _write(
    grounder: Grounder, clips: Sequence[ConceptScores], network: EncoderDecoder
) -> list[str]:
    search = SentenceSearch(network.config, grounder, TorchNetwork(network.eval()))
    return [" ".join(search(clip, brief=False)) for clip in clips]


@torch.no_grad()
def _initialise_embedding(network: GroundedDecoder, grounder: Grounder) -> None:
    """From the concepts' principal components, so that a rare word is usable after a few uses."""
    concepts, embedding = grounder.concepts, network.embedding.weight
    vectors = torch.from_numpy(concepts.vectors)
    directions = torch.linalg.eigh(vectors.T @ vectors).eigenvectors.flip(1)
    projected = (vectors @ directions[:, : embedding.shape[1] - 1])[concepts.of_word]
    embedding *= 0.4
    embedding[:, : projected.shape[1]] += 0.1 * projected / projected.std()


@torch.no_grad()
def _inherit(network: GroundedDecoder, parent: EncoderDecoder) -> None:
    """Only the embedding has grown, by a row for each new word."""
    ours = network.state_dict()
    for name, weights in parent.state_dict().items():
        kept = ours[name][: len(weights)] if name == "embedding.weight" else ours[name]
        if kept.shape != weights.shape:
            raise UsageError(f"--from: the settings change the shape of the model's {name}")
        kept.copy_(weights)
