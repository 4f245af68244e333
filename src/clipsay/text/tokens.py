"""Penn Treebank tokens without punctuation, as captioning papers score them."""

import re
import unicodedata
from functools import lru_cache

from clipsay.text.treebank import lex

TOKENISER = "ptb-3.4.1"

# Brackets stay: pycocoevalcap looks for "-LRB-" after it has lower-cased the text.
_PUNCTUATION = frozenset(["", "''", "'", "``", "`", "?", "!", "--"])
_PLAIN = re.compile("[a-zA-Z ]*").fullmatch
_FUSED = frozenset(["cannot", "gimme", "gonna", "gotta", "lemme", "wanna"])

# Only in these places does a token depend on the far side of a space: "1 1/2", "no. 5", "<a b>".
_ACROSS_SPACES = re.compile(r"[\d).]\s+[\d.]|\.(?<![a-zA-Z]{2}\.)\s|<[^<>\s]*\s")
_LAST_INITIAL = re.compile(r"(?<![a-zA-Z])[a-zA-Z]\.")


def tokenize(text: str) -> list[str]:
    """The lower-cased tokens of `text`, without its punctuation."""
    line = tokenized(text)
    return line.split(" ") if line else []


def tokenized(text: str) -> str:
    """The same tokens, joined by spaces. A space within a token is a no-break space."""
    if _PLAIN(text) and _FUSED.isdisjoint(words := text.lower().split()):
        return " ".join(words)
    text = text.strip()
    # pycocoevalcap reads "... the letter A." as an initial unless the *next* caption opens a
    # sentence. No caption may change another here, so its own opening stands in for that.
    if text[:1].isupper() and _LAST_INITIAL.match(text, len(text) - 2):
        return _lexed(text, "A")
    if _ACROSS_SPACES.search(text):
        return _lexed(text)
    return " ".join(filter(None, map(_word, text.split())))


@lru_cache(maxsize=1 << 17)
def _word(text: str) -> str:
    return text.lower() if _PLAIN(text) and text.lower() not in _FUSED else _lexed(text)


def _lexed(text: str, after: str = "") -> str:
    text = unicodedata.normalize("NFC", " ".join(text.splitlines()))
    return " ".join(token for token in lex(text, after) if token not in _PUNCTUATION)
