import re

import pytest

from clipsay.models.grounded.hedging import hedged
from clipsay.text.people import without_judgements
from clipsay.text.sentences import sentence
from clipsay.text.tagging import content_words

SURE_OF_A_MAN, UNSURE = {"man": 0.6, "woman": 0.1}, {"man": 0.3, "woman": 0.2, "girl": 0.1}


def hedge(text, weak, shares):
    words = content_words(text)
    support = [0.1 if word.text == weak else 0.9 for word in words]
    return sentence(hedged(text, words, support, lambda lemma: shares.get(lemma, 0)).split())


@pytest.mark.parametrize(
    ("text", "weak", "shares", "expected"),
    [
        ("a man is riding a horse", "", SURE_OF_A_MAN, "A man is riding a horse."),
        ("a man is riding a horse", "horse", SURE_OF_A_MAN, "A man is riding an animal."),
        ("two men are feeding cows", "cows", UNSURE, "Two people are feeding animals."),
        ("a man is washing his car", "", UNSURE, "A man is washing his car."),
        ("a man and a woman are dancing", "", UNSURE, "A man and a woman are dancing."),
        ("a race car is turning", "car", UNSURE, "A race car is turning."),
        ("a man is eating a hot dog", "dog", SURE_OF_A_MAN, "A man is eating a hot dog."),
        ("a group of boys are running", "", {"girl": 0.1}, "A group of children are running."),
        ("some guy is slicing an onion", "onion", UNSURE, "Some person is slicing a vegetable."),
    ],
)
def test_a_doubtful_word_becomes_a_general_one(text, weak, shares, expected):
    assert hedge(text, weak, shares) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("two {deer} are fighting", "Two animals are fighting."),
        ("two {zebra} are playing", "Two animals are playing."),
        ("3 black and white {sheep} run", "3 black and white animals run."),
        ("several {mice} are eating", "Several animals are eating."),
        ("a herd of {sheep} is crossing a road", "A herd of animals is crossing a road."),
        ("a group of {deer} are running", "A group of animals are running."),
        ("{sheep} are grazing", "Animals are grazing."),
        ("the {deer} are running", "The animals are running."),
        ("the {deer} is running", "The animal is running."),
        ("the {deer} jumps over a fence", "The animal jumps over a fence."),
        ("a man and a {deer} are running", "A man and an animal are running."),
        ("a man feeds one {sheep}", "A man feeds one animal."),
        ("a man is feeding some {sheep}", "A man is feeding some animals."),
        ("a dog is chasing {sheep}", "A dog is chasing animals."),
        ("a man is slicing {cabbage}", "A man is slicing a vegetable."),
        ("a man is slicing fresh {cabbage}", "A man is slicing a fresh vegetable."),
        ("a man is adding shredded {carrot}", "A man is adding shredded carrot."),
        ("a man is slicing some {onion}", "A man is slicing some vegetables."),
        ("a man eats a slice of {tomato}", "A man eats a slice of vegetable."),
        ("{cabbage} is being sliced", "A vegetable is being sliced."),
        ("a man is playing {guitar}", "A man is playing an instrument."),
        ("a man is playing the {guitar}", "A man is playing the instrument."),
        ("a man is washing a parked {car}", "A man is washing a parked vehicle."),
        ("a man is riding a very large {horse}", "A man is riding a very large animal."),
        ("a man 's {dog} is barking", "A man's animal is barking."),
    ],
)
def test_the_general_word_agrees_in_number_and_has_its_article(text, expected):
    before, weak, after = re.split("[{}]", text)
    assert hedge(before + weak + after, weak, SURE_OF_A_MAN) == expected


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
    assert without_judgements(text) == expected
