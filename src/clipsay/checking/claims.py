"""A caption to check, as its content words."""

import re
from collections.abc import Container
from typing import NamedTuple

from clipsay.errors import CaptionError
from clipsay.text.english import is_foreign
from clipsay.text.tagging import ContentWord, content_words, in_dictionary
from clipsay.text.thesaurus import caption_lemmas

MOST_CHARACTERS = 10_000


class Claim(NamedTuple):
    text: str
    words: list[ContentWord]

    @classmethod
    def of(cls, text: str) -> "Claim":
        return cls(text, content_words(text))


def read_claim(caption: str, known: Container[str] = (), what: str = "caption") -> Claim:
    """`known` are words that count as English although a dictionary lacks them."""
    if not caption.strip():
        raise CaptionError(f"the {what} is empty")
    if len(caption) > MOST_CHARACTERS:
        raise CaptionError(f"the {what} is over the limit of {MOST_CHARACTERS:,} characters")
    if is_foreign(caption, known or caption_lemmas()):
        raise CaptionError(f"the {what} is not in English, the only language that can be checked")
    if not (words := content_words(caption) or _lone_noun(caption)):
        raise CaptionError(f"the {what} has no content words: it names no object, action or trait")
    return Claim(caption, words)


def _lone_noun(label: str) -> list[ContentWord]:
    """With no sentence around it, the tagger may miss one, as in "a tattoo"."""
    found = re.fullmatch(r"\s*(?:an? )?(\w{3,})\W*", label, re.IGNORECASE)
    if not (found and in_dictionary(noun := found[1].lower())):
        return []
    return [ContentWord(found[1], noun, "object", *found.span(1))]
