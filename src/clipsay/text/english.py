"""Whether a caption is English at all, and what it denies."""

import re
from collections.abc import Container, Sequence
from itertools import zip_longest

from clipsay.text.tagging import ContentWord, in_dictionary, normalised

_WORD = re.compile(r"[^\W\d_]+(?:['\u2019]\w+)?")
_LATIN = re.compile(r"[a-z\u00df-\u024f]")

_DENIAL = re.compile(
    r"(?:\b(?:no|not(?! only)|never|without|nobody|cannot|neither|nor)|n['\u2019]t)\b[^.,;!?]*$",
    re.IGNORECASE,
)
_LIST = re.compile(r"(?: [\w-]+)?(?:,(?: [\w-]+){1,3})*,? n?or\b", re.IGNORECASE)
# The dictionary holds only nouns, verbs and adjectives.
_SMALL_WORDS = frozenset(
    """a about above across after against all along also among an and another any are around as at
    be because been before behind being below beside between both but by can down during each for
    from has have he her here herself him himself his how i if in inside into is it its itself me my
    near no not of off on onto or other our out outside over she so some somebody someone something
    than that the their them then there these they this those through to together toward towards
    under until up very was we were what when where which while who why will with without you your
    """.split()  # noqa: SIM905
)
# Other languages' commonest words, which the dictionary may know as rare English ones.
_FOREIGN = frozenset(
    """al au auf avec con da dans das de del della dem den der des di die du een ein eine einem
    einen el em en es est esta et het il im ist la las le les lo los mit nel por se su sur um uma un
    una und une uno y""".split()  # noqa: SIM905
)


def is_foreign(text: str, known: Container[str]) -> bool:
    """In another script, or with mostly words that are neither English nor `known`, names aside."""
    words = _WORD.findall(text)
    latin = [word for word in words if _LATIN.search(normalised(word))]
    if 2 * sum(map(len, latin)) < sum(map(len, words)):
        return True
    lead = 0.0
    for word in latin:
        plain = normalised(re.split("['\u2019]", word)[0])
        if plain in _FOREIGN:
            lead -= 2
        elif plain in _SMALL_WORDS:
            lead += 2 if len(plain) > 2 or plain in ("is", "of") else 1
        elif plain in known or in_dictionary(plain):
            lead += 1
        elif not word.istitle():
            lead -= 1.5
    return lead < -1 and len(latin) > 1


def denied(text: str, words: Sequence[ContentWord], at: int = 0) -> list[bool]:
    """Which words a "no", "not" or "without" after `at` denies.

    It is the next one, past its attributes, and the rest of a list that ends in "or".
    """
    flags, is_pending = [], False
    for word, following in zip_longest(words, words[1:]):
        is_pending = is_pending or bool(_DENIAL.search(text, at, word.start))
        leads_on = word.kind == "attribute" and following and following.start == word.end + 1
        flags.append(is_pending and not leads_on)
        is_pending, at = is_pending and bool(leads_on or _LIST.match(text, word.end)), word.end
    return flags
