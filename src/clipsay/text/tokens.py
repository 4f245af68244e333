"""Captions as tokens: the Penn Treebank's, or characters where a script has no spaces."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import chain

from clipsay.text.sentences import UNSPACED, spaced
from clipsay.text.treebank import lex

Tokeniser = Callable[[str], str]

TOKENISER = "ptb-3.4.1"

# Brackets stay: pycocoevalcap looks for "-LRB-" after it has lower-cased the text.
_PUNCTUATION = frozenset(["", "''", "'", "``", "`", "?", "!", "--"])
_PLAIN = re.compile("[a-zA-Z ]*").fullmatch
_FUSED = frozenset(["cannot", "gimme", "gonna", "gotta", "lemme", "wanna"])

# Only in these places does a token depend on the far side of a space: "1 1/2", "no. 5", "<a b>".
_ACROSS_SPACES = re.compile(r"[\d).]\s+[\d.]|\.(?<![a-zA-Z]{2}\.)\s|<[^<>\s]*\s")
_LAST_INITIAL = re.compile(r"(?<![a-zA-Z])[a-zA-Z]\.")
# Scoring keeps brackets, as "-lrb-", and other scripts' punctuation. A model must write neither.
_NOT_A_WORD = re.compile(r"-[lr][rsc]b-|[^\w&$%]+").fullmatch

# Scripts that put no spaces between words: Thai, Lao, Burmese, Khmer, kana and Chinese.
_CHARACTERS = re.compile(f"[{UNSPACED}]").findall
_OTHER_WORDS = re.compile(rf"[^\W\d{UNSPACED}]+").findall
_WORD_BREAKS = re.compile(rf"(?<=[{UNSPACED}])\s+(?=[{UNSPACED}])").findall
_LONGEST_MEAN_WORD = 7  # Thai's words average four or five characters, and its clauses far more.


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


def caption_words(text: str) -> list[str]:
    """What a model learns to write: words, or characters where the script has no spaces."""
    return [word for token in tokenize(text) if not _NOT_A_WORD(token) for word in spaced(token)]


def by_characters(text: str) -> str:
    return " ".join(caption_words(text))


def tokeniser_for(references: Sequence[Sequence[str]], *systems: Sequence[str]) -> Tokeniser:
    """Characters for a script without spaces, unless every side has been cut into words."""
    sides = [chain.from_iterable(references), *systems]
    if has_unspaced(references) and not all(map(_is_segmented, sides)):
        return by_characters
    return tokenized


def has_unspaced(references: Sequence[Sequence[str]]) -> bool:
    """Whether at least half of any clip's references are in such a script."""
    return any(2 * sum(map(_is_unspaced, clip)) >= max(len(clip), 1) for clip in references)


def _is_unspaced(text: str) -> bool:
    """An English caption may quote a sign."""
    return not text.isascii() and len(_CHARACTERS(text)) > 2 * len(_OTHER_WORDS(text))


def _is_segmented(texts: Iterable[str]) -> bool:
    joined = "|".join(texts)
    return len(_CHARACTERS(joined)) <= _LONGEST_MEAN_WORD * len(_WORD_BREAKS(joined))


@lru_cache(maxsize=1 << 17)
def _word(text: str) -> str:
    return text.lower() if _PLAIN(text) and text.lower() not in _FUSED else _lexed(text)


def _lexed(text: str, after: str = "") -> str:
    text = unicodedata.normalize("NFC", " ".join(text.splitlines()))
    return " ".join(token for token in lex(text, after) if token not in _PUNCTUATION)
