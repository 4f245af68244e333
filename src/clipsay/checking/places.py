"""Where in its caption each of a result's words stands, which a result does not say."""

import re
from collections.abc import Iterable, Sequence

from clipsay.checking.phrases import phrases_of
from clipsay.results import Word
from clipsay.text.tagging import ContentWord, content_words

Place = tuple[int, int]  # Where a word starts and ends in its caption.


def word_places(caption: str, words: Sequence[Word]) -> dict[Place, Word]:
    """In the caption's order. A word that the caption lacks is left out.

    A spelling may occur more often than it was judged: "can" in "can lift a can" is a content word
    once, and no frame shows the first "video" of "a video of a video game". A prefix is not judged
    either, so of the occurrences that remain, the last are taken.
    """
    tagged = content_words(caption) if words else []
    if len(tagged) > len(words):
        judged = [phrase.word for phrase in phrases_of(caption, tagged) if phrase.is_judged]
        if found := _among(judged, words):
            return found
    return _among(tagged, words) or _by_spelling(caption, words)


def _among(candidates: Sequence[ContentWord], words: Sequence[Word]) -> dict[Place, Word]:
    """All of the words, or none."""
    left, found = reversed(candidates), []
    for word in reversed(words):
        if not (match := next((each for each in left if each.text == word.word), None)):
            return {}
        found.append(((match.start, match.end), word))
    return dict(reversed(found))


def _by_spelling(caption: str, words: Iterable[Word]) -> dict[Place, Word]:
    """For words that another tagger chose, or a caption that was edited since."""
    found, at = {}, 0
    for word in words:
        whole_word = re.compile(rf"(?<![^\W_]){re.escape(word.word)}(?![^\W_])")
        if match := whole_word.search(caption, at):
            found[match.span()], at = word, match.end()
    return found
