"""A true general word in place of a specific one that the video does not support."""

import re
from collections.abc import Callable, Sequence
from typing import Literal

from clipsay.text.tagging import ContentWord

_MALE, _FEMALE = {"man", "guy", "boy"}, {"woman", "lady", "girl"}
_MEMBERS = {
    "animal": "bear bird cat cow deer dog elephant fox goat hamster horse kitten lion monkey "
    "mouse panda pig puppy rabbit sheep squirrel tiger turtle wolf zebra",
    "vehicle": "bus car jeep motorbike motorcycle scooter tractor truck van",
    "instrument": "cello drum flute guitar piano saxophone trumpet violin",
    "vegetable": "cabbage carrot cucumber eggplant onion potato tomato",
}
_GENERAL = {member: general for general, names in _MEMBERS.items() for member in names.split()}
_PLURALS = {"person": "people", "child": "children"} | {name: f"{name}s" for name in _MEMBERS}
_GENDERED = re.compile(r"\b(?:he|she|him|her|his|himself|herself)\b")
_ADJECTIVE_COMPOUNDS = ("hot dog", "polar bear", "red panda", "sweet potato")

_LEAST_SUPPORT = 0.4
_LEAST_RATIO = 1.3  # How many times likelier one gender must be than the other to be named.

_SAME_IN_PLURAL = {"deer", "sheep", "zebra"}
_SEVERAL = re.compile(
    r"two|three|four|five|six|seven|eight|nine|ten|[2-9]|\d\d+"
    r"|several|many|multiple|few|both|these|those"
)
_ONE = {"a", "an", "another", "one", "1", "each", "every", "this"}
_DEGREE = re.compile(r"\b(?:very|really|quite) $")
_PORTIONS = {f"{word} of" for word in ("piece", "pieces", "slice", "slices", "kind", "type")}
_DEFINITE = {"the", "that", "his", "her", "its", "their", "my", "your", "our", "'s", "s"}


def hedged(
    text: str, words: Sequence[ContentWord], support: Sequence[float], share: Callable[[str], float]
) -> str:
    """`text` is in lower case. `share` gives a lemma's predicted share of the clip's captions."""
    lemmas = {word.lemma for word in words}
    one_gender = not (lemmas & _MALE and lemmas & _FEMALE) and not _GENDERED.search(text)
    result = text
    for word, shown in reversed(list(zip(words, support, strict=True))):
        if word.kind != "object" or _is_in_compound(word, words, text):
            continue
        general = _GENERAL.get(word.lemma) if shown < _LEAST_SUPPORT else None
        if word.lemma in _MALE | _FEMALE and one_gender:
            named, other = (_MALE, _FEMALE) if word.lemma in _MALE else (_FEMALE, _MALE)
            if sum(map(share, named)) < _LEAST_RATIO * sum(map(share, other)):
                general = "child" if word.lemma in ("boy", "girl") else "person"
        if not general:
            continue
        start = _start_of_modifiers(word, words, text)
        number = _number(word, words, text, start)
        general = _PLURALS[general] if number == "plural" else general
        article = "a " if number == "mass" and word.lemma in _GENERAL else ""
        if general not in result.split() and (not article or _can_take_article(words, start)):
            phrase = article + text[start : word.start] + general
            result = text[:start] + phrase + result[word.end :]
    return result


def _is_in_compound(noun: ContentWord, words: Sequence[ContentWord], text: str) -> bool:
    """Half of a compound, as in "race car", cannot change alone."""
    nouns = (word for word in words if word.kind == "object")
    touches = any(noun.end + 1 == other.start or other.end + 1 == noun.start for other in nouns)
    return touches or (text[: noun.start] + noun.lemma).endswith(_ADJECTIVE_COMPOUNDS)


def _start_of_modifiers(noun: ContentWord, words: Sequence[ContentWord], text: str) -> int:
    """Of its adjectives and numbers, as in "two black and white cats"."""
    start = noun.start
    for word in reversed(words[: words.index(noun)]):
        joins = (" ", " and ") if start < noun.start else (" ",)
        # A participle after a determiner is one too, as in "a parked car".
        follows_determiner = {*text[: word.start].split()[-1:]} & (_ONE | _DEFINITE)
        is_modifier = word.kind == "attribute" or (word.kind == "action" and follows_determiner)
        if not (is_modifier and text[word.end : start] in joins):
            break
        start = word.start
    adverb = _DEGREE.search(text, 0, start)
    return adverb.start() if adverb else start


def _can_take_article(words: Sequence[ContentWord], start: int) -> bool:
    """Not after a word that may belong to the phrase, as in "adding shredded carrot"."""
    before = (word for word in words if word.end + 1 == start)
    return all(w.kind == "action" and w.text.endswith(("ing", "s", w.lemma)) for w in before)


def _number(
    noun: ContentWord, words: Sequence[ContentWord], text: str, start: int
) -> Literal["singular", "plural", "mass"]:
    """Its spelling may not tell: "two deer", "a herd of sheep", "slicing cabbage"."""
    before, verb = text[:start].split(), _number_of_verb(noun, words, text)
    opening = {*before[-1:], *text[start : noun.start].split()}
    if noun.text != noun.lemma or any(map(_SEVERAL.fullmatch, opening)):
        return "plural"
    if opening & _ONE or " ".join(before[-2:]) in _PORTIONS:
        return "singular"
    if opening & _DEFINITE:
        return "plural" if noun.lemma in _SAME_IN_PLURAL and verb == "plural" else "singular"
    if "of" in opening or ("some" in opening and verb != "singular"):
        return "plural" if noun.lemma in _GENERAL else "singular"
    if "some" in opening:
        return "singular"
    return "plural" if noun.lemma in _SAME_IN_PLURAL and verb != "singular" else "mass"


def _number_of_verb(
    noun: ContentWord, words: Sequence[ContentWord], text: str
) -> Literal["singular", "plural"] | None:
    """Of the next word, if that is a verb that has one."""
    following = text[noun.end + 1 :].partition(" ")[0]
    actions = [w.lemma for w in words if w.kind == "action" and w.start == noun.end + 1]
    if following in ("are", "were", "have", *actions):
        return "plural"
    if following in ("is", "was", "has") or (actions and following.endswith("s")):
        return "singular"
    return None
