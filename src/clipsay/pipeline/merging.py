"""Neighbouring shots that say the same thing become one caption."""

from collections.abc import Iterable
from dataclasses import replace

from clipsay.results import Caption, Failure, Results, Word
from clipsay.text.tagging import content_words


def merged(results: Iterable[Caption | Failure]) -> Results:
    """Of one video, in order. Each caption comes as soon as the next is known to differ."""
    held = None
    for result in results:
        if held and isinstance(result, Caption) and say_the_same(held, result):
            held = _joined(held, result)
            continue
        if held:
            yield held
        if isinstance(result, Failure):
            yield result
        held = result if isinstance(result, Caption) else None
    if held:
        yield held


def say_the_same(first: Caption, second: Caption) -> bool:
    """Whether they have the same content words in order, as "A dog runs" and "The dog is running".

    Captions in another language than English have no content words, and must be identical.
    """
    if len(first.words) != len(second.words):
        return False
    if first.caption == second.caption:
        return True
    return bool(first.words) and _lemmas(first) == _lemmas(second)


def _lemmas(caption: Caption) -> list[str]:
    return [word.lemma for word in content_words(caption.caption)]


def _joined(first: Caption, second: Caption) -> Caption:
    """The first one's wording, over both spans.

    The sentence claims to hold throughout, so its support is the mean over time. A word needs
    only to be shown somewhere, so it keeps its best support and the time of that.
    """
    support = None
    if first.support is not None and second.support is not None:
        share = (second.end - second.start) / (second.end - first.start)
        support = first.support + share * (second.support - first.support)
    words = tuple(map(_better_shown, first.words, second.words))
    warning = "; ".join(filter(None, [first.warning, second.warning])) or None
    if first.video_boundaries is not None and second.video_boundaries is not None:
        boundaries = first.video_boundaries + second.video_boundaries
        first = replace(first, video_boundaries=boundaries, boundary_frames=None)
    return replace(first, end=second.end, support=support, words=words, warning=warning)


def _better_shown(first: Word, second: Word) -> Word:
    best = max(first, second, key=lambda word: word.support or 0)
    return replace(best, word=first.word)
