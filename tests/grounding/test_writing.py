"""The bundled model's grammar and usage, and the sums that guide its search."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from synthetic import DOG

import clipsay
from clipsay.grounding.gist import aptness
from clipsay.grounding.guide import SPECIFIC, Guide
from clipsay.grounding.packing import unpack
from clipsay.grounding.shortlist import MARKS, shortlist
from clipsay.grounding.usage import ended
from clipsay.runtime.folder import BUNDLED, GROUNDER, ModelFolder
from clipsay.text.vocabulary import Vocabulary
from clipsay.training.words import caption_words

GROUNDED, WORDS = unpack(BUNDLED / GROUNDER), Vocabulary(ModelFolder.open(BUNDLED).config.words)


def numbered(text):
    return WORDS.encode(caption_words(text))


@pytest.mark.parametrize(
    "text",
    [
        "a girl is singing on stage",
        "fireworks explode in the sky",
        "a group of people are walking along a beach",
        "a man and a woman are talking to each other",
        "a black and white cat is being washed in a sink",
        "a chef in a white hat explains how to make a cake",
        "two boys are sitting on a couch while a dog eats food",
    ],
)
def test_what_is_grammatical(text):
    assert GROUNDED.usage.is_grammatical(numbered(text))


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
def test_what_is_not(text):
    assert not GROUNDED.usage.is_grammatical(numbered(text))


def test_a_word_in_the_wrong_part_is_strange():
    sentences = "a man is swimming in a pool", "a table is swimming in a man"
    usual, odd = GROUNDED.usage.strangeness(ended(list(map(numbered, sentences))))
    assert usual == 0
    assert odd > 1


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.lists(st.integers(MARKS, 900), max_size=12), min_size=1, max_size=4))
def test_what_was_heard_is_never_strange_and_padding_changes_nothing(sentences):
    usage = GROUNDED.usage
    alone = [usage.strangeness(ended([sentence]))[0] for sentence in sentences]
    np.testing.assert_allclose(usage.strangeness(ended(sentences)), alone, rtol=1e-6)
    assert not usage.including(sentences).strangeness(ended(sentences)).any()


def test_the_guides_running_sums_are_those_of_the_whole_sentence():
    random, concepts = np.random.default_rng(0), GROUNDED.senses.concepts
    sight = GROUNDED.weigh(GROUNDED.senses.watched.keys[:4], [])
    words = shortlist(concepts, sight, 40)["words"]
    guide = Guide(GROUNDED, sight, words, SPECIFIC)
    places, progress = random.integers(MARKS, len(words), 25), guide.start()
    for length, place in enumerate(places, 1):
        said = np.unique(concepts.of_word[words[places[:length]]])
        whole = aptness(
            sight.pulls[said].sum(), np.square(GROUNDED.gist.concepts[said].sum(0)).sum()
        )
        assert guide.worth(progress)[1][0, place] == pytest.approx(
            SPECIFIC.aptness * whole, abs=1e-3
        )
        progress = guide.after(progress, np.array([0]), np.array([place]))


@pytest.mark.parametrize("beam", [1, None, 40])
def test_any_beam_writes_a_sentence_about_the_clip(beam):
    words = numbered(clipsay.load_model(beam=beam).caption(DOG).caption)
    assert GROUNDED.usage.is_grammatical(words)
    assert {"dog", "puppy"} & set(WORDS.decode(words))
