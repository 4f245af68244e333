import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clipsay.metrics.faithfulness import faithfulness

RECIPE = "Chop the leeks. Melt butter in a pan and add the leeks. Season with salt and serve."


def score(caption, *references):
    return faithfulness([caption], [references])[0]


@pytest.mark.parametrize("text", ["A sailor is painting a boat", RECIPE])
def test_a_reference_is_wholly_faithful_and_covers_itself(text):
    result = score(text, text)
    assert (result.faithfulness, result.coverage) == pytest.approx((100, 100))
    assert result.unsupported == result.missing == ()
    assert score(text, "A bell rings", text, "A boat sinks").faithfulness == pytest.approx(100)


@pytest.mark.parametrize(
    ("template", "true", "synonym", "wrong"),
    [
        ("A {} is washing a truck", "man", "guy", "woman"),
        ("A {} is chasing a kite", "dog", "puppy", "cat"),
        ("A nurse is sleeping on a {}", "sofa", "couch", "table"),
        ("A farmer is {} a melon", "slicing", "cutting", "throwing"),
        ("A goat is {} over a fence", "jumping", "leaping", "looking"),
        ("Fry the {} in butter", "shrimp", "prawns", "chicken"),
        ("A girl {} the gate", "closed", "shut", "opened"),
    ],
)
def test_a_synonym_costs_little_and_a_wrong_word_much(template, true, synonym, wrong):
    near, far = (score(template.format(word), template.format(true)) for word in (synonym, wrong))
    assert near.faithfulness > 93 > 85 > far.faithfulness
    assert near.coverage > 95 > 92 > far.coverage
    assert (near.unsupported, far.unsupported) == ((), (wrong,))


@pytest.mark.parametrize(
    "caption", ["A baker kneads the dough.", "The baker kneaded dough", "BAKERS ARE KNEADING DOUGH"]
)
def test_tense_number_and_case_hardly_matter(caption):
    result = score(caption, "A baker is kneading dough")
    assert result.faithfulness > 97
    assert result.coverage == pytest.approx(100)


def test_a_wrong_colour_or_number_is_named():
    result = score("Three men are pushing a blue cart", "Two men are pushing a red cart")
    assert (result.unsupported, result.missing) == (("Three", "blue"), ("two", "red"))


def test_a_more_general_word_is_true_but_covers_less():
    result = score("An animal is crossing a river", "A zebra is crossing a river")
    assert result.unsupported == ()
    assert result.coverage < 90


@pytest.mark.parametrize("caption", ["a person is doing something", "a man", "things are shown"])
def test_a_vague_caption_covers_little(caption):
    assert score(caption, "A man is tuning a harp", "A musician tunes a harp").coverage < 15


@pytest.mark.parametrize("caption", ["", " \n", "...", "it is"])
def test_a_caption_that_says_nothing_scores_zero(caption):
    result = score(caption, "A man is tuning a harp")
    assert (result.faithfulness, result.coverage, result.missing) == (0, 0, ("man", "tune", "harp"))


@pytest.mark.parametrize("references", [(), ("",)])
def test_references_that_say_nothing_support_nothing(references):
    result = score("A harp", *references)
    assert (result.faithfulness, result.coverage, result.unsupported) == (0, 0, ("harp",))


def test_coverage_asks_for_what_the_references_agree_on():
    references = ["A clown is juggling"] * 39 + ["A clown is juggling lemons near a fountain"]
    assert score("A clown is juggling", *references).coverage > 99
    aside = score("Lemons near a fountain", *references)
    assert (aside.unsupported, aside.missing) == ((), ("clown", "juggle"))
    assert aside.coverage < 20


def test_repeating_a_true_sentence_hides_no_error():
    caption = "Chop the leeks. Grill the lobster."
    assert score(caption + " Chop the leeks." * 5, RECIPE) == score(caption, RECIPE)
    assert score(caption, RECIPE).unsupported == ("Grill", "lobster")


WORDS = st.sampled_from(
    ["a", "the", "dog", "cat", "is", "runs", "eating", "red", "two", "pan", "."]
)
TEXTS = st.lists(WORDS, max_size=8).map(" ".join)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(TEXTS, st.lists(TEXTS, max_size=4), TEXTS)
def test_scores_are_bounded_and_ignore_order_and_other_clips(caption, references, other):
    alone = score(caption, *references)
    _, together = faithfulness([other, caption], [[caption], references[::-1]])
    assert 0 <= alone.faithfulness <= 100
    assert 0 <= alone.coverage <= 100
    assert together.faithfulness == pytest.approx(alone.faithfulness, abs=1e-4)
    assert together.coverage == pytest.approx(alone.coverage, abs=1e-4)
