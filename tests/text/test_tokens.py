import pytest
from coco_oracle import captions, examples, java_tokenized, needs_java
from hypothesis import given, settings
from hypothesis import strategies as st

from clipsay.text.tokens import tokenize, tokenized

TABLE = {
    "A man is  riding a horse.": "a man is riding a horse",
    "He can't, won't and cannot!": "he ca n't wo n't and can not",
    "The dogs' owner\u2019s gonna run": "the dogs owner 's gon na run",
    'She says "hi" -- twice... (loudly)': "she says hi twice -lrb- loudly -rrb-",
    "A 5-year-old pays $3.50, or 1,000¢": "a 5-year-old pays $ 3.50 or 1,000 cents",
    "add 1 1/2 cups and/or ½ a lemon": "add 1\xa01/2 cups and/or 1/2 a lemon",
    "Mr. Lee met Dr. No in the U.S. at 9 a.m.": "mr. lee met dr. no in the u.s. at 9 a.m.",
    "bus no. 5 says no. it left": "bus no. 5 says no it left",
    "plan B. The end": "plan b the end",
    "people wash. Seattle, Wash. is wet": "people wash seattle wash. is wet",
    "a <unk> plays rock'n'roll!!": "a <unk> plays rock 'n' roll !!",
    "ÉLÈVE naïve, собака; कुत्ता 🐕": "élève naïve собака कुत्ता",
    "一只狗。在跑": "一只狗 。 在跑",
    "a ||| b\tc": "a | | | b c",
    " ?. ": "",
}


@pytest.mark.parametrize(("text", "expected"), TABLE.items())
def test_cuts_text_as_the_treebank_does(text, expected):
    assert tokenized(text) == expected
    assert tokenize(text) == (expected.split(" ") if expected else [])


@needs_java
def test_agrees_with_stanfords_tokeniser():
    typed = st.text("abcdnostAT019 .,'\"-/:;!?()&$%é", max_size=12)
    # A closing mark keeps a last initial out of it: the test below covers that.
    texts = [*TABLE, *(f"{text} !" for text in examples(captions() | typed, 1000))]
    assert dict(zip(texts, map(tokenized, texts), strict=True)) == dict(
        zip(texts, java_tokenized(texts), strict=True)
    )


def test_a_last_letter_keeps_its_stop_only_where_no_sentence_would_follow():
    assert tokenized("A child draws a B.") == "a child draws a b"
    assert tokenized("a child draws a b.") == "a child draws a b."


@pytest.mark.parametrize("gap", ["\n", "\r\n", "\r", "\x0b", "\u2028", "\x85", "\xa0", "\ufeff "])
def test_any_line_break_or_space_separates_words(gap):
    assert tokenize(f"a dog{gap}runs") == ["a", "dog", "runs"]
    assert tokenize(f"no. 1 dog{gap}runs") == ["no.", "1", "dog", "runs"]


def test_an_accent_is_the_same_however_it_is_stored():
    assert tokenize("cafe\u0301-bar") == tokenize("café-bar") == ["café-bar"]


@settings(derandomize=True, deadline=None)
@given(st.text())
def test_any_text_gives_clean_tokens(text):
    for token in tokenize(text):
        assert token.splitlines() == [token.lower()]
