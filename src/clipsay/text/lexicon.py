"""English lemmas by part of speech, and the way from an inflected word back to its lemma."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

Part = Literal["noun", "verb", "adj"]

_PLURALS = (("s", ""), ("ies", "y"), ("es", ""))
_ENDINGS: dict[Part, tuple[tuple[str, str], ...]] = {
    "noun": (*_PLURALS, ("men", "man")),
    # "taping" is "tape", since "tap" would double its consonant; but "singing" is no "singe".
    "verb": (
        *_PLURALS,
        ("nging", "ng"),
        ("ing", "e"),
        ("ing", ""),
        ("ied", "y"),
        ("ed", "e"),
        ("ed", ""),
    ),
}
_DOUBLED = re.compile(r"(.*(\w))\2(?:ing|ed)")
_REGULAR = re.compile(r"(?<=\w{3})(?:(?<![isu])s|ing|ed)$")


@dataclass(frozen=True)
class Lexicon:
    lemmas: Mapping[Part, frozenset[str]]
    irregular: Mapping[Part, Mapping[str, str]]  # From a form to its lemma.

    def lemma(self, form: str, part: Part) -> str:
        """The lemma of an inflected form; an unknown word just loses a regular ending."""
        if known := self._known_lemma(form, part):
            return known
        return form if form in self.lemmas[part] else _REGULAR.sub("", form)

    def readings(self, word: str) -> str:
        """What the word could be, out of context: "noun+ verb+" for "slices"."""
        bare = [part for part, lemmas in self.lemmas.items() if word in lemmas]
        inflected = [f"{part}+" for part in _ENDINGS if self._known_lemma(word, part)]
        return " ".join(sorted([*bare, *inflected]))

    def _known_lemma(self, form: str, part: Part) -> str | None:
        known = (stem for stem in _stems(form, part) if stem in self.lemmas[part])
        return self.irregular[part].get(form) or next(known, None)


def _stems(form: str, part: Part) -> Iterator[str]:
    for ending, replacement in _ENDINGS[part]:
        if form.endswith(ending):
            yield form.removesuffix(ending) + replacement
    if part == "verb" and (doubled := _DOUBLED.fullmatch(form)):
        yield doubled[1]
