"""Penn Treebank tokens, as captioning papers score them."""

import re

_TOKEN = re.compile(r"\w+?(?=n't\b)|n't\b|'(?:s|m|d|re|ve|ll)\b|\d+(?:[.,:]\d+)+|\w+(?:[-/]\w+)*")


def tokenize(text: str) -> list[str]:
    """The lower-cased tokens of `text`, without its punctuation."""
    return _TOKEN.findall(text.lower())
