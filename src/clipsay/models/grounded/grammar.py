"""The plain English sentence, as a context-free grammar over the roles that its words play.

It is far narrower than English. A search that keeps to it cannot write a fragment, drop an
article, run two clauses together or mismatch a verb and its subject.
"""

from collections.abc import Iterable
from enum import StrEnum
from functools import cache, lru_cache, reduce


class Role(StrEnum):
    """A part of speech. A model stores each word's roles as a string of these letters."""

    NOUN = "n"  # Singular. It may also be either or both of the next two.
    COUNTED = "c"  # "a dog"
    BARE = "u"  # "water", "on stage"
    PLURAL = "p"
    ADJECTIVE = "j"
    VERB = "v"  # "run"
    VERB_S = "s"
    VERB_ING = "g"
    VERB_ED = "e"
    A = "A"
    THE = "T"
    MANY = "M"
    GROUP = "G"  # "a group of people are"
    HE = "H"
    THEY = "Y"
    THEM = "O"
    IS = "I"
    ARE = "R"
    BEING = "B"
    PREPOSITION = "P"
    PARTICLE = "X"
    TO = "2"
    HOW = "W"
    AND = "N"
    WHILE = "L"
    EACH = "E"
    OTHER = "Z"


FUNCTION_WORDS = {
    Role.A: "a an another",
    Role.THE: "the some his her their its",
    Role.MANY: "two three four five six several many multiple 2 3 4",
    Role.GROUP: "group couple bunch",
    Role.HE: "he she it someone somebody something",
    Role.THEY: "they",
    Role.THEM: "it him her them himself herself someone something",
    Role.IS: "is",
    Role.ARE: "are",
    Role.BEING: "being",
    Role.PREPOSITION: "about across against along around at behind beside between by down during "
    "for from in inside into like near of off on onto outside over through to towards under up "
    "with",
    Role.PARTICLE: "around away down next off out outdoors outside together up",
    Role.TO: "to",
    Role.HOW: "how",
    Role.AND: "and",
    Role.WHILE: "while as",
    Role.EACH: "each",
    Role.OTHER: "other",
}

# A bar divides a rule's choices, and a question mark follows a part that may be left out.
_RULES = {
    "sentence": "clause | clause link clause",
    "link": "AND | WHILE",
    "clause": "it IS doing | it does | they ARE doing | they do",
    "does": "VERB_S object meanwhile? | VERB_S object AND VERB_S object",
    "do": "VERB object meanwhile? | VERB object AND VERB object",
    "meanwhile": "WHILE VERB_ING object",
    "it": "HE | one places?",
    "they": "THEY | several places? | one AND named places? | A GROUP PREPOSITION several places?",
    "doing": "VERB_ING object also? | BEING? VERB_ED PARTICLE? places? | place places?",
    "also": "link VERB_ING object",
    "object": "PARTICLE? thing? detail? detail? detail?",
    "detail": "PARTICLE | place | HOW? TO VERB thing?",
    "places": "place place?",
    "place": "PREPOSITION thing",
    "thing": "named | named AND named | THEM | EACH OTHER",
    "named": "one | several",
    "one": "A modifiers COUNTED | THE modifiers NOUN | modifiers BARE",
    "several": "THE? MANY? modifiers PLURAL",
    "modifiers": "adjectives? NOUN? NOUN?",
    "adjectives": "ADJECTIVE ADJECTIVE? | ADJECTIVE AND ADJECTIVE",
}

# For each way that a sentence could go on, the stack of rules and roles that are still to come.
# Empty if the sentence has broken the grammar.
Parse = frozenset[tuple[str, ...]]


def start_parse() -> Parse:
    return _expand(("sentence",))


@lru_cache(2**14)
def advance(parse: Parse, roles: str) -> Parse:
    """After one more word, which can play any of `roles`."""
    names = {Role(letter).name for letter in roles}
    return _intern(
        frozenset().union(*(_expand(stack[1:]) for stack in parse if stack and stack[0] in names))
    )


def is_complete(parse: Parse) -> bool:
    return () in parse


def is_sentence(roles: Iterable[str]) -> bool:
    return is_complete(reduce(advance, roles, start_parse()))


@cache
def _expand(stack: tuple[str, ...]) -> Parse:
    """Expands the first rule of a stack, until each result is empty or starts with a role."""
    if not stack or stack[0] in Role.__members__:
        return frozenset([stack])
    choices = ["", stack[0][:-1]] if stack[0].endswith("?") else _RULES[stack[0]].split("|")
    return frozenset().union(*(_expand((*choice.split(), *stack[1:])) for choice in choices))


@lru_cache(2**12)
def _intern(parse: Parse) -> Parse:
    """One object for equal parses, which `advance` then tells apart without reading them."""
    return parse
