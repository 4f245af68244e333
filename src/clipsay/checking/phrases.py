"""A caption's content words, each in the smallest phrase that a picture could bear out."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, zip_longest

from clipsay.text.english import denied
from clipsay.text.tagging import ContentWord, Kind, verb_lemma

SOMETHING = "something"

_STOP = re.compile(r"[.!?;:]")
_ARTICLE = re.compile(r" ((?:an?|the|some|his|her|its|their) )?")
_BETWEEN_ATTRIBUTES = re.compile(r",? (?:and )?")
_BE = re.compile(r"\b(?:is|are|was|were)\b")
_IS = re.compile(r" (?:is|are|was|were|looks?) (?:very |mostly )?")
_NUMBER = re.compile(r"\d+|one|two|three|four|five|six|seven|eight|nine|ten|several|many|other")
# They claim nothing but that their subject and object are there.
_LIGHT_VERBS = {"show", "see", "have", "display", "feature", "depict", "appear", "follow"}
_MATERIALS = frozenset(
    "gold silver beige navy teal plaid shirtless leather metal steel plastic concrete brick stone "  # noqa: SIM905
    "cobblestone tile marble gravel dirt".split()
)
_PRONOUNS = {"he": "man", "she": "woman"}
_SUBJECT = re.compile(r"\b(?:he|she|someone|somebody)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Phrase:
    word: ContentWord
    kind: Kind  # In this phrase, which may differ from the tagger's.
    noun: str  # A thing's whole name, as "golf club"; or what an attribute or action is said of.
    complement: str = ""  # What an action is done to.
    is_denied: bool = False
    sentence: int = 0  # Its number in the caption.

    @property
    def is_number(self) -> bool:
        return bool(_NUMBER.fullmatch(self.word.lemma))

    @property
    def text(self) -> str:
        """As "golf club", "yellow shorts" or "man swinging a golf club"."""
        if self.kind == "object" or (self.word.lemma in _LIGHT_VERBS and self.noun):
            return self.noun
        if self.kind == "attribute" and self.noun == SOMETHING:
            return f"{self.noun} {self.word.text.lower()}"
        if self.kind == "attribute":
            return f"{self.word.text.lower()} {self.noun}".strip()
        return f"{self.noun} {self.participle} {self.complement}".strip()

    @property
    def participle(self) -> str:
        word, lemma = self.word.text.lower(), self.word.lemma
        if word.endswith(("ing", "ed", "en")) and word != lemma:
            return word
        if re.fullmatch(r"[^aeiou]*[aeiou][bdgmnpt]", lemma):
            return f"{lemma}{lemma[-1]}ing"
        return re.sub(r"(?<=[^eo])e$", "", re.sub("ie$", "y", lemma)) + "ing"


def phrases_of(text: str, words: Sequence[ContentWord]) -> list[Phrase]:
    """One for each word, in order."""
    stops = [stop.start() for stop in _STOP.finditer(text)]
    found: list[Phrase] = []
    subject = ""
    for number, group in groupby(words, lambda word: sum(stop < word.start for stop in stops)):
        start = stops[number - 1] + 1 if number else 0
        tagged = list(group)
        mended = _mended(text, tagged, has_be=bool(_BE.search(text, start, tagged[-1].end)))
        nouns = _nouns(text, mended)
        first = next((at for at, word in enumerate(mended) if word.kind != "attribute"), 0)
        if pronoun := _SUBJECT.search(text, start, mended[0].start):
            subject = _PRONOUNS.get(pronoun[0].lower(), "person")
        elif first in nouns:
            subject = nouns[first]
        own = list(_phrases(text, mended, nouns, subject))
        flags = denied(text[: tagged[-1].end], tagged, start)
        # What is said of an absent thing is denied with it.
        absent = {p.noun for p, flag in zip(own, flags, strict=True) if flag and p.kind == "object"}
        found += (
            replace(phrase, is_denied=flag or phrase.noun in absent, sentence=number)
            for phrase, flag in zip(own, flags, strict=True)
        )
    return found


def _mended(text: str, words: list[ContentWord], has_be: bool) -> list[ContentWord]:
    """The tagger learnt from captions in "is talking", and slips on "talks" and on lone words."""
    if len(words) == 1 and words[0].kind == "action" and not words[0].text.endswith("ing"):
        return [replace(words[0], kind="object") if len(text.split()) == 1 else words[0]]
    lacks_verb = not (has_be or any(word.kind == "action" for word in words))
    mended: list[ContentWord] = []
    for word, following in zip_longest(words, words[1:]):
        last = mended[-1] if mended else None
        after_noun = last and last.kind == "object" and text[last.end : word.start] == " "
        before_noun = following and following.kind != "action" and following.start == word.end + 1
        is_participle = word.kind == "action" and word.text.endswith(("ed", "en"))
        if before_noun and (word.lemma in _MATERIALS or (is_participle and not after_noun)):
            word = replace(word, kind="attribute")  # A "gold suit", or a "knitted hat".
        elif after_noun and word.text.endswith("s"):
            if lacks_verb and following and (lemma := verb_lemma(word.text)):
                word, lacks_verb = replace(word, kind="action", lemma=lemma), False
            elif any(each.kind == "action" for each in mended) and not before_noun:
                word = replace(word, kind="object")  # The "blocks" of "arranges letter blocks".
        mended.append(word)
    return mended


def _nouns(text: str, words: Sequence[ContentWord]) -> dict[int, str]:
    """For each object's number, its run of nouns."""
    runs: list[list[int]] = []
    for at, word in enumerate(words):
        if word.kind == "object":
            if not (
                runs and runs[-1][-1] == at - 1 and text[words[at - 1].end : word.start] == " "
            ):
                runs.append([])
            runs[-1].append(at)
    return {at: " ".join(words[n].text for n in run).lower() for run in runs for at in run}


def _phrases(
    text: str, words: Sequence[ContentWord], nouns: dict[int, str], subject: str
) -> Iterator[Phrase]:
    def gap(at: int) -> str:
        return text[words[at].end : words[at + 1].start] if 0 <= at < len(words) - 1 else "."

    def head(at: int) -> str:
        """The noun that the attributes from here on lead up to."""
        while words[at].kind == "attribute" and _BETWEEN_ATTRIBUTES.fullmatch(gap(at)):
            at += 1
        return nouns.get(at, "")

    for at, word in enumerate(words):
        if word.kind == "object":
            yield Phrase(word, "object", nouns[at])
        elif word.kind == "attribute":
            described = nouns.get(at - 1, "") if _IS.fullmatch(gap(at - 1)) else ""
            yield Phrase(word, "attribute", head(at) or described or (subject if at else ""))
        else:
            # In "beside a man playing a guitar", it is not the subject who plays.
            is_own = word.text.endswith("ing") and gap(at - 1) == " " and at - 1 in nouns
            has_verb = any(earlier.kind == "action" for earlier in words[:at])
            article = _ARTICLE.fullmatch(gap(at))
            thing = f"{article[1] or ''}{head(at + 1)}" if article and head(at + 1) else ""
            yield Phrase(word, "action", nouns[at - 1] if is_own and has_verb else subject, thing)
