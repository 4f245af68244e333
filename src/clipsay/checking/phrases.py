"""A caption's content words, each in the smallest phrase that a picture could bear out."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby, zip_longest

from clipsay.text.english import denied
from clipsay.text.tagging import ContentWord, Kind, content_words, in_dictionary, verb_lemma
from clipsay.text.thesaurus import caption_lemmas, meaning

SOMETHING = "something"

_STOP = re.compile(r"[.!?;:](?!\d)")
_ARTICLE = re.compile(r" ((?:an?|the|some|his|her|its|their) )?")
_BETWEEN_ATTRIBUTES = re.compile(r",? (?:and )?")
_BE = re.compile(r"\b(?:is|are|was|were)\b")
_IS = re.compile(r" (?:is|are|was|were|looks?) (?:very |mostly )?")
_NUMBER = re.compile(r"\d+|one|two|three|four|five|six|seven|eight|nine|ten|few|several|many|other")
# They claim nothing but that their subject and object are there.
_LIGHT_VERBS = {"show", "see", "have", "display", "feature", "depict", "appear", "follow"}
_POSTURES = {"stand", "sit", "lie", "rest"}  # Light too, if said of a thing: "a cup stands".
_KINDS = "artifact", "food", "fruit", "plant", "person", "animal"
_MATERIALS = frozenset(
    "gold silver beige navy teal plaid shirtless leather metal steel plastic concrete brick stone "  # noqa: SIM905
    "cobblestone tile marble gravel dirt".split()
)
_OPENS_NOUN = re.compile(r"(?:^|\b(?:an?|the) )$", re.IGNORECASE)
_AFTER_ARTICLE = re.compile(r"\ban? $", re.IGNORECASE)
_ENDS_PHRASE = re.compile(r"\s*(?:$|[.!?;])| (?:in|on|at|to|with|beside|near)\b")
_NOBODY = re.compile(r"\bno(?:body| one)\b", re.IGNORECASE)
_CLAUSE = re.compile(r",? (?:while|when|where|as|but) ")
_AND = re.compile(r",? and (?:an?|the|another) ")
_LEADING = re.compile(r"\s*(?:in|on|at|under|behind|inside|outside|near|beside) ", re.IGNORECASE)
_WHOLES = {"close-up", "view", "shot", "photo", "picture", "group", "pair", "herd", "flock"}
_RECORDING = {"video", "clip", "footage", "image", "scene", "view", "background", "foreground"}
_A_CAMERA = re.compile(r"\b(?:an?|his|her|their) (?:[\w-]+ )?camera\b", re.IGNORECASE)
_PRONOUNS = {"he": "man", "she": "woman"}
_SUBJECT = re.compile(r"\b(?:he|she|someone|somebody)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Phrase:
    word: ContentWord
    kind: Kind  # In this phrase, which may differ from the tagger's.
    noun: str  # A thing's whole name, as "golf club"; or what an attribute or action is said of.
    complement: str = ""  # What an action is done to.
    is_denied: bool = False
    part_of: str = ""  # A longer phrase, if the word stands or falls only with that.
    sentence: int = 0  # Its number in the caption.
    is_judged: bool = True  # Not if it is about the recording, or is a trigger word.

    @property
    def is_number(self) -> bool:
        return bool(_NUMBER.fullmatch(self.word.lemma))

    @property
    def text(self) -> str:
        """As "golf club", "yellow shorts" or "man swinging a golf club"."""
        if self.part_of:
            return self.part_of
        if self.kind == "object" or (self.noun and _is_light(self.word.lemma, self.noun)):
            return self.noun
        if self.kind == "attribute" and self.noun == SOMETHING:
            return f"{self.noun} {self.word.text.lower()}"
        if self.kind == "attribute":
            return f"{self.word.text.lower()} {self.noun}".strip()
        return f"{self.noun} {self.participle} {self.complement}".strip()

    @property
    def keyword(self) -> str:
        """What sets it apart from the other phrases about its noun."""
        if self.part_of or self.text == self.noun:
            return self.text
        return self.participle if self.kind == "action" else self.word.text.lower()

    @property
    def participle(self) -> str:
        word, lemma = self.word.text.lower(), self.word.lemma
        if word.endswith(("ing", "ed", "en")) and word != lemma:
            return word
        if re.fullmatch(r"[^aeiou]*[aeiou][bdgmnpt]", lemma):
            return f"{lemma}{lemma[-1]}ing"
        return re.sub(r"(?<=[^eo])e$", "", re.sub("ie$", "y", lemma)) + "ing"


@lru_cache(1024)
def _is_light(verb: str, subject: str) -> bool:
    if verb not in _POSTURES or not (words := content_words(f"the {subject}")):
        return verb in _LIGHT_VERBS
    head = meaning(words[-1].lemma, "object")
    is_a = {kind for kind in _KINDS if head.implies(meaning(kind, "object"))}
    return bool(is_a) and is_a.isdisjoint({"person", "animal"})


def phrases_of(text: str, words: Sequence[ContentWord]) -> list[Phrase]:
    """One for each word, in order."""
    stops = [stop.start() for stop in _STOP.finditer(text)]
    found: list[Phrase] = []
    subject = ""
    for number, group in groupby(words, lambda word: bisect_left(stops, word.start)):
        start, tagged = stops[number - 1] + 1 if number else 0, list(group)
        mended = _mended(text, tagged, has_be=bool(_BE.search(text, start, tagged[-1].end)))
        nouns = _nouns(text, mended)
        subjects = list(_subjects(text, start, mended, nouns, subject))
        own, subject = list(_phrases(text, mended, nouns, subjects)), subjects[-1]
        flags = denied(text[: tagged[-1].end], tagged, start)
        if _NOBODY.search(text, start, tagged[-1].end):  # Of "Nobody is in the room", not the room.
            flags = [
                flag and word.kind == "action" for flag, word in zip(flags, mended, strict=True)
            ]
        found += (replace(phrase, sentence=number) for phrase in _with_denials(own, flags))
    judged = [replace(phrase, is_judged=_could_be_shown(text, phrase)) for phrase in found]
    return judged if any(phrase.is_judged for phrase in judged) else found


def _could_be_shown(text: str, phrase: Phrase) -> bool:
    """No frame shows the camera that took it, nor the "ohwx," that opens a training caption."""
    word = phrase.word
    is_known = in_dictionary(word.lemma) or word.lemma in caption_lemmas()
    opening = text.partition(" ")[0]
    is_made_up = "_" in opening or (not is_known and not opening.istitle())
    is_trigger = word.start < len(opening) and (is_made_up or (not is_known and "," in opening))
    is_viewpoint = phrase.noun.split()[:1] == ["camera"] and not _A_CAMERA.search(text)
    return not (is_trigger or is_viewpoint or phrase.text in _RECORDING)


def _with_denials(phrases: Sequence[Phrase], flags: Sequence[bool]) -> Iterator[Phrase]:
    """A denial covers a whole phrase: "no red car" allows a blue one."""
    denials = [phrase for phrase, flag in zip(phrases, flags, strict=True) if flag]
    absent = {phrase.noun for phrase in denials if phrase.kind == "object"}
    for phrase, flag in zip(phrases, flags, strict=True):
        verbs = (p for p in denials if phrase.noun and p.complement.endswith(phrase.noun))
        traits = (p for p in phrases if p.kind == "attribute" and p.noun == phrase.noun in absent)
        if whole := next(verbs, None) or (phrase.kind == "object" and next(traits, None)):
            yield replace(whole, word=phrase.word, part_of=whole.text, is_denied=True)
        else:
            yield replace(phrase, is_denied=flag or phrase.noun in absent)


def _subjects(
    text: str, start: int, words: Sequence[ContentWord], nouns: dict[int, str], subject: str
) -> Iterator[str]:
    """For each word, that of its clause. "It" and "they" keep the last sentence's `subject`."""
    if pronoun := _SUBJECT.search(text, start, words[0].start):
        subject = _PRONOUNS.get(pronoun[0].lower(), "person")
    is_due, has_verb, last = not pronoun, False, ""
    for at, word in enumerate(words):
        gap = text[words[at - 1].end if at else start : word.start]
        has_verb = has_verb or bool(_BE.search(gap))
        passes_on = last == subject and (gap[1:3] == "s " or (" of" in gap and last in _WHOLES))
        is_led_up_to = not has_verb and "," in gap and _LEADING.match(text, start)
        if at and (
            passes_on or is_led_up_to or _CLAUSE.match(gap) or (has_verb and _AND.match(gap))
        ):
            is_due = True
        if word.kind == "object":
            subject, last = nouns[at] if is_due else subject, nouns[at]
        is_due = is_due and word.kind == "attribute"
        has_verb = has_verb or word.kind == "action"
        yield subject


def _mended(text: str, words: list[ContentWord], has_be: bool) -> list[ContentWord]:
    """The tagger learnt from captions in "is talking", and slips on "talks" and on lone words."""
    if len(words) == 1 and words[0].kind == "action" and len(text.split()) == 1:
        is_gerund = words[0].text.endswith("ing") and words[0].text.lower() != words[0].lemma
        return words if is_gerund else [replace(words[0], kind="object")]
    lacks_verb = not (has_be or any(word.kind == "action" for word in words))
    mended: list[ContentWord] = []
    for word, following in zip_longest(words, words[1:]):
        last = mended[-1] if mended else None
        after_noun = last and last.kind == "object" and text[last.end : word.start] == " "
        before_noun = following and following.kind != "action" and following.start == word.end + 1
        is_bare = word.kind == "action" and word.text.lower() == word.lemma
        is_participle = word.kind == "action" and word.text.endswith(("ed", "en"))
        if before_noun and (word.lemma in _MATERIALS or (is_participle and not after_noun)):
            word = replace(word, kind="attribute")  # A "gold suit", or a "knitted hat".
        elif before_noun and is_bare and _OPENS_NOUN.search(text, 0, word.start):
            word = replace(word, kind="object")  # The "fire" of "a fire truck".
        elif word.kind == "attribute" and _ENDS_PHRASE.match(text, word.end):
            if _AFTER_ARTICLE.search(text, 0, word.start):
                word = replace(word, kind="object")  # The "remote" of "holds a remote".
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
    text: str, words: Sequence[ContentWord], nouns: dict[int, str], subjects: Sequence[str]
) -> Iterator[Phrase]:
    def gap(at: int) -> str:
        return text[words[at].end : words[at + 1].start] if 0 <= at < len(words) - 1 else "."

    def head(at: int) -> str:
        """The noun that the attributes from here on lead up to."""
        while words[at].kind == "attribute" and _BETWEEN_ATTRIBUTES.fullmatch(gap(at)):
            at += 1
        return nouns.get(at, "")

    for at, (word, subject) in enumerate(zip(words, subjects, strict=True)):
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
