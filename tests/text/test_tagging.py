import subprocess
import sys
import unicodedata

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from clipsay.text.tagging import ContentWord, content_words, content_words_of, sentences


def lemmas(text, kind):
    return [word.lemma for word in content_words(text) if word.kind == kind]


@pytest.mark.parametrize(
    ("text", "objects", "actions"),
    [
        ("A plumber is fixing a sink", "plumber sink", "fix"),
        ("A jockey rides a camel", "jockey camel", "ride"),
        ("A monk slices two red peppers.", "monk pepper", "slice"),
        ("The children threw their knives", "child knife", "throw"),
        (
            "Season the trout with salt, then place it in the oven.",
            "trout salt oven",
            "season place",
        ),
        ("drain the lentils and top with cheese", "lentil cheese", "drain top"),
        ("Sauté the shallots", "shallot", "saute"),
        ("The nurse's parrot doesn't talk", "nurse parrot", "talk"),
        ("There is a goat. It is singing and hopping!", "goat", "sing hop"),
        ("a clerk is taping boxes", "clerk box", "tape"),
        ("two zorbles are blarking a wug", "zorble wug", "blark"),
    ],
)
def test_objects_and_actions_in_any_tense_or_mood(text, objects, actions):
    assert lemmas(text, "object") == objects.split()
    assert lemmas(text, "action") == actions.split()


def test_attributes_are_adjectives_colours_and_numbers():
    assert lemmas("Three tall men are pushing 2 green carts", "attribute") == [
        "three",
        "tall",
        "2",
        "green",
    ]


def test_words_keep_their_spelling_and_place():
    assert content_words("Men are folding T-shirts.") == [
        ContentWord("Men", "man", "object", 0, 3),
        ContentWord("folding", "fold", "action", 8, 15),
        ContentWord("T-shirts", "t-shirt", "object", 16, 24),
    ]


@pytest.mark.parametrize(
    "typed",
    [
        str.upper,
        lambda text: text.replace("'", "\u2019"),
        lambda text: text.replace(" ", " \u00a0\t"),
        lambda text: f'\ufeff"{text}"\r\n',
        lambda text: unicodedata.normalize("NFD", text),
    ],
)
def test_the_way_a_caption_is_typed_changes_nothing(typed):
    text = "The chef's aunt isn't flipping crêpes in a café"
    assert [(word.lemma, word.kind) for word in content_words(typed(text))] == [
        ("chef", "object"),
        ("aunt", "object"),
        ("flip", "action"),
        ("crepe", "object"),
        ("cafe", "object"),
    ]


def test_sentences_end_at_stops_but_not_inside_numbers():
    assert sentences("Add 1.5 cups... Stir!\nServe") == ["Add 1.5 cups", "Stir", "Serve"]


PIECES = st.sampled_from([*"'-.,:\u2019\u0301 _1İ", "n't", "'s", "dog", "is", "runs", " a "])


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text() | st.lists(PIECES, max_size=20).map("".join))
@example("don't_")
def test_any_text_gives_ordered_spans_and_the_words_of_its_sentences(text):
    words = content_words(text)
    assert all(word.lemma and word.text == text[word.start : word.end] for word in words)
    edges = [edge for word in words for edge in (word.start, word.end)]
    assert edges == sorted(edges)
    apart = [word for sentence in sentences(text) for word in content_words(sentence)]
    assert [(w.lemma, w.kind) for w in apart] == [(w.lemma, w.kind) for w in words]


def test_texts_tagged_together_do_not_affect_each_other():
    texts = ["Slices", "a man", "slices bread. Fish", "", "the", "fish", "...", "Men fish"] * 20
    assert list(content_words_of(texts)) == list(map(content_words, texts))


def test_tagging_loads_no_model_runtime():
    program = (
        "import sys; from clipsay.text.tagging import content_words; content_words('a dog');"
        "print({'torch', 'onnxruntime', 'huggingface_hub'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
