"""A grounded model's grammar and usage, and the sums that guide its search."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import clipsay
from clipsay.backbones.graphs import Engine
from clipsay.datasets import Clip, read_dataset
from clipsay.features.store import FeatureStore
from clipsay.models.folder import ModelFolder
from clipsay.models.grounded.gist import aptness
from clipsay.models.grounded.guide import SPECIFIC, Guide
from clipsay.models.grounded.packing import unpack
from clipsay.models.grounded.settings import GROUNDER
from clipsay.models.grounded.shortlist import MARKS, shortlist
from clipsay.models.grounded.usage import ended
from clipsay.text.vocabulary import Vocabulary
from clipsay.training.presets import preset
from clipsay.training.train import train
from clipsay.training.words import caption_words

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
    return unpack(folder / GROUNDER)


@pytest.fixture(scope="module")
def numbered(folder):
    words = Vocabulary(ModelFolder.open(folder).config.words)
    return lambda text: words.encode(caption_words(text))


@pytest.mark.parametrize("text", GRAMMATICAL)
def test_what_is_grammatical(grounder, numbered, text):
    assert grounder.usage.is_grammatical(numbered(text))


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
def test_what_is_not(grounder, numbered, text):
    assert not grounder.usage.is_grammatical(numbered(text))


def test_a_word_in_the_wrong_part_is_strange(grounder, numbered):
    sentences = "a man is swimming in a pool", "a table is swimming in a man"
    usual, odd = grounder.usage.strangeness(ended(list(map(numbered, sentences))))
    assert usual == 0
    assert odd > 1


@settings(derandomize=True, max_examples=30, deadline=None)
@given(sentences=st.lists(st.lists(st.integers(MARKS, 60), max_size=12), min_size=1, max_size=4))
def test_what_was_heard_is_never_strange_and_padding_changes_nothing(grounder, sentences):
    usage = grounder.usage
    alone = [usage.strangeness(ended([sentence]))[0] for sentence in sentences]
    np.testing.assert_allclose(usage.strangeness(ended(sentences)), alone, rtol=1e-6)
    assert not usage.including(sentences).strangeness(ended(sentences)).any()


def test_the_guides_running_sums_are_those_of_the_whole_sentence(grounder):
    random, concepts = np.random.default_rng(0), grounder.senses.concepts
    sight = grounder.weigh(grounder.senses.watched.keys[:4], [])
    words = shortlist(concepts, sight, 40)["words"]
    guide = Guide(grounder, sight, words, SPECIFIC)
    places, progress = random.integers(MARKS, len(words), 25), guide.start()
    for length, place in enumerate(places, 1):
        said = np.unique(concepts.of_word[words[places[:length]]])
        whole = aptness(
            sight.pulls[said].sum(), np.square(grounder.gist.concepts[said].sum(0)).sum()
        )
        assert guide.worth(progress)[1][0, place] == pytest.approx(
            SPECIFIC.aptness * whole, abs=1e-3
        )
        progress = guide.after(progress, np.array([0]), np.array([place]))


@pytest.mark.parametrize("beam", [1, None, 40])
def test_any_beam_keeps_to_the_grammar(folder, grounder, numbered, toy_dataset, beam):
    said = clipsay.load_model(folder, beam=beam).caption(toy_dataset.with_name("clip1.mp4"))
    assert grounder.usage.is_grammatical(numbered(said.caption))
