import pytest

from clipsay.text.english import is_whole


@pytest.mark.parametrize(
    ("text", "whole"),
    [
        ("a girl is singing on stage", True),
        ("fireworks explode in the sky", True),
        ("a man is talking to another man", True),
        ("a girl singing on stage", False),
        ("a red car", False),
        ("a cat is playing with a cat", False),
    ],
)
def test_a_whole_sentence_has_a_verb_and_no_repeat(text, whole):
    assert is_whole(text) == whole
