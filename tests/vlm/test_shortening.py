import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clipsay.checking.phrases import phrases_of
from clipsay.models.vlm.shortening import finished, is_whole, removable, ungendered, without
from clipsay.text.tagging import content_words

MAN = "A man in a red hat is playing a guitar on a dark stage with a microphone."


def phrases(text):
    return phrases_of(text, content_words(text))


def dropping(text, *words):
    found = phrases(text)
    spans = [removable(text, found, n) for n, p in enumerate(found) if p.word.text in words]
    return None if None in spans else without(text, spans)


@pytest.mark.parametrize(
    ("text", "words", "left"),
    [
        (MAN, "red", "A man in a hat is playing a guitar on a dark stage with a microphone."),
        (MAN, "hat", "A man is playing a guitar on a dark stage with a microphone."),
        (MAN, "microphone", "A man in a red hat is playing a guitar on a dark stage."),
        (MAN, "stage", "A man in a red hat is playing a guitar."),
        (MAN, "man", None),
        (MAN, "playing", None),
        (MAN, "guitar", None),
        ("A red apple is on a table.", "red", "An apple is on a table."),
        ("An old dog is sleeping.", "old", "A dog is sleeping."),
        ("Tall trees are swaying.", "Tall", "Trees are swaying."),
        ("A black and white dog is running.", "white", "A dog is running."),
        ("A dry, rocky hill is burning.", "rocky", "A dry hill is burning."),
        ("The apple is red and has a stem.", "red", None),
        ("A black and white dog is running.", "black white", "A dog is running."),
        ("A dry, rocky hill is burning.", "dry rocky", "A hill is burning."),
        ("A man in a light blue shirt is talking.", "blue", "A man in a shirt is talking."),
        ("A man in a red and gold suit is standing.", "suit", "A man is standing."),
        ("A man in a shirt and shorts is running.", "shorts", "A man in a shirt is running."),
        ("A man and a woman are dancing.", "woman", None),
        ("Two dogs are running.", "Two", None),
        ("A tower with a golden top is shining.", "golden", "A tower is shining."),
        ("A man in a hat and a woman are dancing.", "hat", "A man and a woman are dancing."),
        ("In a kitchen, a woman is cooking.", "woman", None),
        ("A dog lies on a rug that is covered in toys.", "rug", "A dog lies."),
        ("A group of birds are flying.", "birds", None),
        ("A cat is eating beside a bottle of wine.", "wine", "A cat is eating."),
        ("A boy is running with a dog in a park.", "dog", "A boy is running."),
        ("A cat is sleeping with pillows behind it.", "pillows", "A cat is sleeping."),
        ("A man is cooking while a woman in a hat is talking.", "talking", "A man is cooking."),
        ("A man is cooking while a woman in a hat is talking.", "woman", "A man is cooking."),
        ("A girl is singing and playing a piano.", "piano", "A girl is singing."),
        ("An aerial view of a city and a river.", "river", "An aerial view of a city."),
        ("A man walks along a path near a lake.", "lake", "A man walks along a path."),
        ("A car is driving on a road lined with trees.", "trees", "A car is driving on a road."),
    ],
)
def test_a_doubtful_word_takes_the_least_with_it(text, words, left):
    assert dropping(text, *words.split()) == left


@pytest.mark.parametrize(
    "text",
    [
        "A man is looking.",
        "A table is covered.",
        "A dog is",
        "A cat is sitting between a lamp.",
        "A man is putting a cup.",
        "A man and.",
    ],
)
def test_a_sentence_that_breaks_off_is_not_whole(text):
    assert not is_whole(text)


@pytest.mark.parametrize(
    ("draft", "whole"),
    [
        ("A dog is running on a beach with a", "A dog is running on a beach."),
        ("A dog is running. It jumps over a", "A dog is running."),
        ("A dog is running.", "A dog is running."),
    ],
)
def test_a_draft_that_was_cut_off_ends_earlier(draft, whole):
    assert finished(draft) == whole


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from([*MAN.split(), "and", "of", "while", "Two", ",", "no"]), min_size=1)
)
def test_any_words_lose_the_doubtful_one_and_gain_nothing(words):
    found = phrases(text := " ".join(words))
    for number, phrase in enumerate(found):
        if span := removable(text, found, number):
            assert span[0] <= phrase.word.start < phrase.word.end <= span[1]
            assert len(without(text, [span])) < len(text)


@pytest.mark.parametrize(
    ("text", "general"),
    [
        ("A little girl is walking.", "A person is walking."),
        ("Men are walking.", "People are walking."),
        ("A man is washing his car.", "A man is washing his car."),
        ("A dog is walking.", "A dog is walking."),
    ],
)
def test_an_unsure_gender_is_left_out(text, general):
    subject = next(word for word in content_words(text) if word.kind == "object")
    assert ungendered(text, subject) == general
