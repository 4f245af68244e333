"""A sentence without its doubtful words, where English lets them go."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from clipsay.checking.phrases import Phrase
from clipsay.checking.verdicts import Verdict
from clipsay.text.sentences import DANGLING, with_fitting_articles
from clipsay.text.tagging import ContentWord
from clipsay.text.thesaurus import meaning

Span = tuple[int, int]

_PLACES = (
    "in front of|on top of|next to|close to|out of|in|on|at|beside|near|behind|under|above|over|"
    "against|inside|outside|across|along|through|between|among|around|past|toward|towards|into|"
    "onto|from|below|beneath"
)
_PARTICIPLES = "followed|surrounded|covered|filled|lined|topped|decorated|framed|lit|made"
# What can begin a phrase that a sentence does without. Those in the group `bound` lean on the
# phrase before, and go if it does.
_OPENER = re.compile(
    rf",? (?:(?P<bound>(?:(?:{_PARTICIPLES}) (?:by|with|in|of)|with|wearing|that|which|of))"
    rf"|(?P<clause>while|as|and)|(?:{_PLACES}|(?:down|up)(?= an? | the )|to(?= an? | the )))(?= )"
    r"|(?P<comma>,)(?= (?:an?|the|\w+ing) )"
)
_WHERE = re.compile(r" (?:in front of|next to|in|on|beside|near|under|inside|outside)(?= an? )")
_VERB = re.compile(r" (?:is|are|has|have)\b")
# A sentence cannot end on these, as it can on "is walking".
_NEEDS_MORE = re.compile(
    r"\b(?:is|are|looking|pointing|leaning|covered|filled|lined|surrounded|placed|set|arranged|"
    r"standing|sitting|lying|lies?|stands?|sits?|rests?|resting|hangs?|followed|perched|"
    r"stretch(?:es)?|runs?|leads?|displayed|visible|view|close-up|reflected|lit|has|have)$"
)
_SAYS_NOTHING = re.compile(
    r"^There$|\bbetween (?!.*(?: and |s\b))|\b(?:putting|placing) \w+ \w+$|"
    r"\bwith an? (?:floor|wall|ceiling|background|sky)\b|\ban? background"
)
_PEOPLE = dict.fromkeys(["man", "woman", "boy", "girl"], "person")
_PEOPLE |= dict.fromkeys(["men", "women", "boys", "girls"], "people")
_PRONOUN = re.compile(r"\b(?:he|she|him|his|her|himself|herself)\b|\bpe(?:rson|ople)\b")
_GENERAL = ("person", "bird", "animal", "vehicle", "instrument", "fruit", "vegetable", "building")
_JOINS = " and ", ", and "
_SHADE = re.compile(r"\b(?:light|dark|bright|pale|deep|very|dimly|brightly) $")


def removable(text: str, phrases: Sequence[Phrase], number: int) -> Span | None:
    """The least that must go with a word. None if it is the subject, the verb or its object."""
    phrase = phrases[number]
    if phrase.kind != "attribute" or phrase.is_number:
        return _optional_phrase(text, phrases, phrase.word.start)

    def gap(at: int) -> str | None:
        """Up to the next word, if that is the attribute's noun, or another of its attributes."""
        if at < 0 or at + 1 == len(phrases) or phrases[at].kind != "attribute":
            return None
        between = text[phrases[at].word.end : phrases[at + 1].word.start]
        return between if phrases[at + 1].kind != "action" else None

    # "A black and white dog" is not a white dog, so the two go together.
    first = last = number
    while gap(first - 1) in _JOINS:
        first -= 1
    while gap(last) in _JOINS:
        last += 1
    if gap(last) not in (" ", ", "):
        return _optional_phrase(text, phrases, phrase.word.start)
    start, end = phrases[first].word.start, phrases[last + 1].word.start
    # "A tower with a golden top" would be left as "a tower with a top".
    if phrases[last + 1].kind == "object" and re.search(r" with (?:an? )?$", text[:start]):
        return _optional_phrase(text, phrases, start)
    if gap(first - 1) == ", " and gap(last) == " ":
        return start - 2, end - 1
    shade = _SHADE.search(text, 0, start)
    return shade.start() if shade else start, end


def without(text: str, spans: Collection[Span]) -> str:
    kept = "".join(c for at, c in enumerate(text) if not any(a <= at < b for a, b in spans))
    return tidied(" ".join(kept.split()), like=text) if spans else text


def tidied(text: str, like: str) -> str:
    text = with_fitting_articles(text[:1].lower() + text[1:])
    return text[:1].upper() + text[1:] if like[:1].isupper() else text


def ungendered(text: str, word: ContentWord) -> str:
    """With "person" for a word that also guesses an age or a gender, if it is one."""
    if _PRONOUN.search(text) or not (general := _PEOPLE.get(word.text.lower())):
        return text
    before = re.sub(r"(?i)\b(?:little|small|young) $", "", text[: word.start])
    return tidied(before + general + text[word.end :], like=text)


def is_whole(text: str) -> bool:
    body = text.rstrip(".")
    if _SAYS_NOTHING.search(body):
        return False
    return bool(body) and body.split()[-1].lower() not in DANGLING and not _NEEDS_MORE.search(body)


def finished(text: str) -> str:
    """A draft that was cut off, up to its last whole sentence, or else its last whole phrase."""
    if text.endswith(".") or ". " in text:
        return text[: f"{text} ".rindex(". ") + 1]
    cuts = (opener.start() for opener in reversed([*_OPENER.finditer(text)]))
    return f"{text[: next((cut for cut in cuts if is_whole(text[:cut])), None)]}."


def _optional_phrase(text: str, phrases: Sequence[Phrase], at: int) -> Span | None:
    """The prepositional phrase or clause around `at`, with whatever hangs on it."""
    end = len(text.rstrip("."))
    verb = _main_verb(text, phrases)
    limit = min(verb, end) if at < verb else end
    openers = [o for o in _openers(text, phrases) if (o.start() < verb) == (at < verb)]
    earlier = [opener for opener in openers if opener.end() <= at + len(opener["bound"] or "")]
    while earlier and earlier[-1]["bound"] == "of":  # "A group of" cannot stand alone.
        earlier.pop()
    if not earlier:
        return None
    # Within a further clause, its own subject and verb take all of it along.
    opener = earlier[-1]
    has_verb = _VERB.search(text, opener.end(), limit)
    clauses = [each for each in earlier if each["clause"]]
    if has_verb and clauses and not opener["clause"] and has_verb.start() < at:
        opener = clauses[-1]
    later = [each for each in openers if each.start() > at]
    free = (o.start() for o in later if not (o["bound"] or o["clause"] or o["comma"]))
    stop = limit if opener["clause"] or opener["comma"] or opener["bound"] else next(free, limit)
    if has_verb and at < has_verb.start() < stop and clauses and not opener["clause"]:
        stop = has_verb.start()
    if at < verb and (partner := re.compile(" and (?:an?|the) ").search(text, at, stop)):
        stop = partner.start() if text[verb:].startswith(" are") else stop
    if re.match(r" \w+(?: \w+ of)? (?:it|him|her|them)\b", text[stop:]):
        stop = limit
    return opener.start(), stop


def _openers(text: str, phrases: Sequence[Phrase]) -> Iterator[re.Match[str]]:
    """Not the "and" of "black and white", nor one that the subject's verb agrees with."""
    joins = {a.word.end for a, b in pairwise(phrases) if a.kind == b.kind == "attribute"}
    verb, is_first = _main_verb(text, phrases), True
    for opener in _OPENER.finditer(text):
        in_subject = opener.start() < verb < len(text) and opener["clause"]
        has_article = re.match(r" (?:an?|the) ", text[opener.end() :])
        if opener["comma"] and opener.start() < verb and _WHERE.match(f" {text.lower()}"):
            continue  # It leads up to the subject: "In a kitchen, a woman".
        if not (opener.start() in joins or (in_subject and (is_first or has_article))):
            yield opener
        is_first = False


def _main_verb(text: str, phrases: Sequence[Phrase]) -> int:
    """Where it begins, with the space before it. A caption may have none."""
    finite = (p.word for p in phrases if p.kind == "action")
    starts = [word.start - 1 for word in finite if not word.text.endswith(("ing", "ed"))]
    relative = re.search(r"\b(?:that|which|who) (?:is|are|has|have)\b", text)
    if (be := _VERB.search(text)) and not (relative and starts and starts[0] < relative.start()):
        return be.start()
    return min(starts, default=len(text))


def plainer(text: str, verdict: Verdict) -> Iterator[str]:
    """Last resorts for a sentence whose main clause fails: more general nouns, and then no verb."""
    phrases, general = verdict.phrases, text
    for phrase, odds in reversed([*zip(phrases, verdict.odds, strict=True)]):
        word = phrase.word
        is_alone = phrase.kind == "object" and phrase.noun == word.text.lower() == word.lemma
        wider = (w for w in _GENERAL if meaning(word.lemma, "object").implies(meaning(w, "object")))
        if odds < 0 and is_alone and (name := next(wider, None)):
            general = general[: word.start] + name + general[word.end :]
    if general != text:
        yield tidied(general, like=text)
    verb = _main_verb(text, phrases)
    places = [] if _VERB.search(text, verb + 1) else [*_WHERE.finditer(text, verb)]
    # After an object, the place may be the object's: "A woman in a bowl".
    if places and not any(phrase.complement for phrase in phrases):
        yield text[:verb] + text[places[0].start() :]
    if verb < len(text):
        yield f"{text[:verb]}."
    # The place alone, where the subject is what was invented.
    yield from (f"A view of{text[place.end() :]}" for place in places)
