"""A true general word in place of a specific one that the video does not support."""

import re
from collections.abc import Callable, Sequence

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
_GENDERED = re.compile(r"\b(?:he|she|him|her|his|himself|herself)\b")

_LEAST_SUPPORT = 0.4
_LEAST_LEAD = 1.3  # How many times likelier one gender must be than the other to be named.


def hedged(
    text: str, words: Sequence[ContentWord], support: Sequence[float], share: Callable[[str], float]
) -> str:
    """`share` is that of the people who would mention a lemma."""
    lemmas = {word.lemma for word in words}
    one_gender = not (lemmas & _MALE and lemmas & _FEMALE) and not _GENDERED.search(text)
    nouns = [word for word in words if word.kind == "object"]
    for word, shown in reversed(list(zip(words, support, strict=True))):
        # Half of a compound, as in "race car", cannot change alone.
        if word not in nouns or any(_adjacent(word, other) for other in nouns):
            continue
        plural, general = word.text.lower() != word.lemma, None
        if word.lemma in _MALE | _FEMALE:
            named, other = (_MALE, _FEMALE) if word.lemma in _MALE else (_FEMALE, _MALE)
            if one_gender and sum(map(share, named)) < _LEAST_LEAD * sum(map(share, other)):
                young = word.lemma in ("boy", "girl")
                general = (("person", "people"), ("child", "children"))[young][plural]
        elif word.lemma in _GENERAL and shown < _LEAST_SUPPORT:
            general = _GENERAL[word.lemma] + "s" * plural
        if general and general not in text.split():
            text = text[: word.start] + general + text[word.end :]
    return text


def _adjacent(word: ContentWord, other: ContentWord) -> bool:
    return word.end + 1 == other.start or other.end + 1 == word.start
