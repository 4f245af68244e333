import pytest

from clipsay.text.english import is_fit


@pytest.mark.parametrize(
    ("text", "fit"),
    [
        ("a girl is singing on stage", True),
        ("fireworks explode in the sky", True),
        ("a man is talking to another man", True),
        ("a girl singing on stage", False),
        ("a red car", False),
        ("a cat is playing with a cat", False),
        ("a man is pouring hot oil", True),
        ("a hot young woman is talking", False),
    ],
)
def test_a_caption_has_a_verb_and_neither_repeats_nor_demeans(text, fit):
    assert is_fit(text) == fit
