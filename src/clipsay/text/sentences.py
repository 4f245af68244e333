"""Tokens back to a sentence that a person would write."""

import re
from collections.abc import Sequence

# No English sentence ends on one of these.
DANGLING = frozenset(
    "a an the of and or but with to at for from into onto as by while that who which is are was "  # noqa: SIM905
    "were be being been his their its my your very 's about in than when where how has have "
    "wearing holding".split()
)

_CLITIC = re.compile(r" (?='(?:s|re|ve|ll|d|m)\b|n't\b)")
_A_BEFORE_VOWEL = re.compile(r"\ba(?= (?:[aio](?!ne\b)|e(?!u)|u(?!ni|s[aeu]|k|t[ei]|f)))")
_AN_BEFORE_CONSONANT = re.compile(r"\ban(?= [bcdfgjklmnpqrstvwyz][a-z]*[aeiouy])")
# Scripts that put no spaces between words: Thai, Lao, Burmese, Khmer, kana and Chinese.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_PIECE = re.compile(f"[{UNSPACED}]|[^{UNSPACED}]+")
_INNER_SPACE = re.compile(f"(?<=[{UNSPACED}]) (?=[{UNSPACED}])")


def spaced(token: str) -> list[str]:
    """A script without spaces is learnt character by character; `sentence` joins them again."""
    return [token] if token.isascii() else _PIECE.findall(token)


def sentence(words: Sequence[str], english: bool = True) -> str:
    """With a capital and a full stop; in English, with each "a" or "an" fitting its next word."""
    text = _INNER_SPACE.sub("", _CLITIC.sub("", " ".join(words)))
    if english:
        text = text.replace(" s ", "'s ")  # Some datasets turn apostrophes into spaces.
        text = with_fitting_articles(text)
    return f"{text[:1].upper()}{text[1:]}." if text else ""


def with_fitting_articles(text: str) -> str:
    return _AN_BEFORE_CONSONANT.sub("a", _A_BEFORE_VOWEL.sub("an", text))


def is_english(commonest_words: Sequence[str]) -> bool:
    """Of a vocabulary, most frequent word first."""
    return len({"a", "the", "is", "and"}.intersection(commonest_words[:30])) >= 2
