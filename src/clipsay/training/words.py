"""A caption as the words that a model learns to write."""

from clipsay.text.tokens import caption_words

__all__ = ["caption_words"]
