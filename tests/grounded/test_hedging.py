import pytest

from clipsay.models.grounded.hedging import hedged
from clipsay.text.people import unjudging
from clipsay.text.sentences import sentence
from clipsay.text.tagging import content_words

SURE_OF_A_MAN, UNSURE = {"man": 0.6, "woman": 0.1}, {"man": 0.3, "woman": 0.2, "girl": 0.1}


@pytest.mark.parametrize(
    ("text", "weak", "shares", "expected"),
    [
        ("a man is riding a horse", "", SURE_OF_A_MAN, "A man is riding a horse."),
        ("a man is riding a horse", "horse", SURE_OF_A_MAN, "A man is riding an animal."),
        ("two men are feeding cows", "cows", UNSURE, "Two people are feeding animals."),
        ("a man is washing his car", "", UNSURE, "A man is washing his car."),
        ("a man and a woman are dancing", "", UNSURE, "A man and a woman are dancing."),
        ("a race car is turning", "car", UNSURE, "A race car is turning."),
    ],
)
def test_a_doubtful_word_becomes_a_general_one(text, weak, shares, expected):
    words = content_words(text)
    support = [0.1 if word.text == weak else 0.9 for word in words]
    said = hedged(text, words, support, lambda lemma: shares.get(lemma, 0))
    assert sentence(said.split()) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a hot young woman is pouring hot oil", "a young woman is pouring hot oil"),
        ("two asian men feed an asian elephant", "two men feed an asian elephant"),
        ("a dark girl is in a dark room", "a girl is in a dark room"),
        ("a black and white man is in a black mansion", "a man is in a black mansion"),
        ("a tall and fat man is walking", "a tall man is walking"),
        ("a sexy and young woman is singing", "a young woman is singing"),
        ("a dog and black men are running", "a dog and men are running"),
        ("a sexy model is walking", "a model is walking"),
    ],
)
def test_nobody_is_judged_or_given_a_race(text, expected):
    assert unjudging(text) == expected
