"""A caption as the words that a model learns to write."""

import re

from clipsay.text.sentences import spaced
from clipsay.text.tokens import tokenize

# Scoring keeps brackets, as "-lrb-", and other scripts' punctuation. A model must write neither.
_NOT_A_WORD = re.compile(r"-[lr][rsc]b-|[^\w&$%]+").fullmatch


def caption_words(text: str) -> list[str]:
    return [word for token in tokenize(text) if not _NOT_A_WORD(token) for word in spaced(token)]
