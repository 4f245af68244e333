"""A grounded model's grammar and usage, and its search's running sums."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import load

import clipsay
from clipsay.backbones.graphs import Engine
from clipsay.datasets import Clip, read_dataset
from clipsay.features.store import FeatureStore
from clipsay.models.folder import ModelFolder
from clipsay.models.grounded.grounder import load_grounder, serialise, similarity
from clipsay.models.grounded.ngrams import pad_sentences
from clipsay.models.grounded.search import SPECIAL_TOKENS, SPECIFIC, SentenceScorer, shortlist
from clipsay.models.grounded.settings import GROUNDER
from clipsay.models.grounded.training.examples import pairwise_cider
from clipsay.text.tokens import caption_words
from clipsay.text.vocabulary import Vocabulary
from clipsay.training.presets import preset
from clipsay.training.train import train

GRAMMATICAL = [
    "a girl is singing on stage",
    "fireworks explode in the sky",
    "a group of people are walking along a beach",
    "a man and a woman are talking to each other",
    "a black and white cat is being washed in a sink",
    "a chef in a white hat explains how to make a cake",
    "two boys are sitting on a couch while a dog eats food",
]
MORE = [
    "a man is swimming in a pool",
    "a man is riding a horse",
    "a man is pouring water on a table",
    "two men are talking on stage",
    "a man is on stage",
    "a cat is being washed",
    "a black cat is sleeping in a white sink",
    "a woman applies cream",
    "a red car is shown with a man",
]


@pytest.fixture(scope="module")
def folder(grounded_settings, toy_dataset, tmp_path_factory):
    config = preset("grounded").with_changes([*grounded_settings, "epochs=2", "min_count=1"])
    clips, folder = read_dataset(toy_dataset), tmp_path_factory.mktemp("grammar")
    text = [Clip(f"text{n}", (each, MORE[0])) for n, each in enumerate(GRAMMATICAL + MORE)]
    train(clips, clips, config, folder, FeatureStore(config.recipe, Engine()), text=text)
    return folder


@pytest.fixture(scope="module")
def grounder(folder):
    return load_grounder(folder / GROUNDER)


@pytest.fixture(scope="module")
def tokens(folder):
    words = Vocabulary(ModelFolder.open(folder).config.words)
    return lambda text: words.encode(caption_words(text))


@pytest.mark.parametrize("text", GRAMMATICAL)
def test_what_is_grammatical(grounder, tokens, text):
    assert grounder.usage.is_grammatical(tokens(text))


@pytest.mark.parametrize(
    "text",
    [
        "a girl singing on stage",
        "a red car",
        "man is riding a horse",
        "a man is pouring a water",
        "two men is talking",
        "a woman are talking",
        "a man is talking to a",
        "a woman applies cream and talking",
        "a car is shown with a man is talking",
    ],
)
def test_what_is_not(grounder, tokens, text):
    assert not grounder.usage.is_grammatical(tokens(text))


def test_a_word_in_the_wrong_part_is_penalised(grounder, tokens):
    sentences = "a man is swimming in a pool", "a table is swimming in a man"
    usual, odd = grounder.usage.unseen_ngram_penalty(pad_sentences(list(map(tokens, sentences))))
    assert usual == 0
    assert odd > 1


@settings(derandomize=True, max_examples=30, deadline=None)
@given(
    sentences=st.lists(
        st.lists(st.integers(SPECIAL_TOKENS, 60), max_size=12), min_size=1, max_size=4
    )
)
def test_what_was_seen_is_never_penalised_and_padding_changes_nothing(grounder, sentences):
    usage = grounder.usage
    alone = [usage.unseen_ngram_penalty(pad_sentences([sentence]))[0] for sentence in sentences]
    np.testing.assert_allclose(
        usage.unseen_ngram_penalty(pad_sentences(sentences)), alone, rtol=1e-6
    )
    assert not usage.including(sentences).unseen_ngram_penalty(pad_sentences(sentences)).any()


def test_the_running_sums_are_those_of_the_whole_sentence(grounder):
    random, concepts = np.random.default_rng(0), grounder.concepts
    clip = grounder.score_frames(grounder.extractor.video_memory.keys[:4], [])
    words = shortlist(concepts, clip, 40)["words"]
    scorer = SentenceScorer(grounder, clip, words, SPECIFIC)
    places, sums = random.integers(SPECIAL_TOKENS, len(words), 25), scorer.start()
    for length, place in enumerate(places, 1):
        said = np.unique(concepts.of_word[words[places[:length]]])
        whole = similarity(
            clip.relevance[said].sum(),
            np.square(grounder.sentence_embedding.concepts[said].sum(0)).sum(),
        )
        assert scorer.next_words(sums)[1][0, place] == pytest.approx(
            SPECIFIC.similarity * whole, abs=1e-3
        )
        sums = scorer.extend(sums, np.array([0]), np.array([place]))


@pytest.mark.parametrize("beam", [1, None, 40])
def test_any_beam_keeps_to_the_grammar(folder, grounder, tokens, toy_dataset, beam):
    said = clipsay.load_model(folder, beam=beam).caption(toy_dataset.with_name("clip1.mp4"))
    assert grounder.usage.is_grammatical(tokens(said.caption))


def test_the_consensus_is_the_sentence_that_shares_most_with_the_rest():
    sentences = [[1, 2, 3, 9], [1, 2, 3, 4], [8, 2, 3, 4], [5, 6, 7, 0]]
    agreed = pairwise_cider(sentences, np.full(10, 0.5))
    assert agreed.mean(1).argmax() == 1
    np.testing.assert_allclose(agreed[3], [0, 0, 0, 1], atol=1e-6)


def test_a_released_grounder_is_stored_again_under_the_same_keys():
    path = Path(__file__).parents[1] / "stored" / "format-1" / "default" / GROUNDER
    np.testing.assert_equal(load(serialise(load_grounder(path))), load(path.read_bytes()))
