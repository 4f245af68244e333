"""Each word's roles in a sentence, from how the training captions use it."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from clipsay.arrays import Array
from clipsay.models.grounded.shortlist import MARKS
from clipsay.models.grounded.training.corpus import Numbered, Readings
from clipsay.models.grounded.usage import SKIPPED, Usage
from clipsay.text.grammar import SMALL_WORDS, Role
from clipsay.text.vocabulary import Vocabulary

_LEAST_SHARE = 0.15  # Of a word's uses, for a role.
_LEAST_COUNTED, _LEAST_BARE = 0.12, 0.45  # Careless captions drop many an article.
_LEAST_CLIPS = 0.97  # The share with a caption that keeps to the grammar, if it is to be kept to.

_NOUNS = {Role.NOUN, Role.PLURAL}
_VERBS = {Role.VERB, Role.VERB_S, Role.VERB_ING, Role.VERB_ED}
_DETERMINERS = {Role.A, Role.THE, Role.MANY}
_FLESH = {*_DETERMINERS, Role.IS, Role.ARE}


def fit_usage(
    vocabulary: Vocabulary,
    readings: Readings,
    clips: Sequence[Sequence[Numbered]],
    concepts: Array,
    parent: Usage | None = None,
) -> Usage:
    """`concepts` are each word's. The `parent`'s words, which come first, stay as they are."""
    sentences = list(chain.from_iterable(clips))
    uses = np.bincount([*chain.from_iterable(sentences)], minlength=len(vocabulary))
    roles: list[set[Role]] = [set() for _ in range(MARKS)]
    roles += map(_roles, vocabulary.words, map(readings.get, vocabulary.words), uses[MARKS:])
    _add_countability(roles, sentences)

    is_flesh = [bool(each & _FLESH) or each == {Role.ADJECTIVE} for each in roles]
    bones = np.where(is_flesh, SKIPPED, concepts + MARKS)
    bones[:MARKS] = range(MARKS)
    usage = Usage(tuple("".join(sorted(each)) for each in roles), bones, np.zeros(0, int))
    if parent:
        bones[: len(parent.bones)] = parent.bones
        inherited = (*parent.roles, *usage.roles[len(parent.roles) :]) if parent.roles else ()
        usage = Usage(inherited, bones, parent.hashes)
    # A user's captions may be of another style or language, which the model must be free to learn.
    if np.mean([any(map(usage.is_grammatical, clip)) for clip in clips]) < _LEAST_CLIPS:
        usage = replace(usage, roles=())
    return usage.including(sentences)


def _roles(word: str, readings: Mapping[tuple[str, str], int] | None, uses: int) -> set[Role]:
    small = {role for role, words in SMALL_WORDS.items() if word in words.split()}
    if small - {Role.GROUP, Role.OTHER}:
        return small
    counts: Counter[Role] = Counter()
    for (lemma, kind), times in (readings or {}).items():
        counts[_role(word, lemma, kind)] += times
    return small | {role for role, times in counts.items() if times >= _LEAST_SHARE * uses}


def _role(word: str, lemma: str, kind: str) -> Role:
    if kind == "attribute":
        return Role.ADJECTIVE
    if kind == "object":
        return Role.NOUN if word == lemma and word != "people" else Role.PLURAL
    if word == lemma:
        return Role.VERB
    if word.endswith("ing"):
        return Role.VERB_ING
    return Role.VERB_S if word.endswith("s") else Role.VERB_ED


def _add_countability(roles: list[set[Role]], sentences: Sequence[Numbered]) -> None:
    """By what opens the phrases that a singular noun ends: "a", another determiner or nothing."""
    openings: dict[int, Counter[Role]] = defaultdict(Counter)
    for sentence in sentences:
        opening = Role.BARE
        for word, following in zip(sentence, [*sentence[1:], 0], strict=False):
            own, goes_on = roles[word], roles[following] & _NOUNS and not roles[following] & _VERBS
            if Role.NOUN in own and not goes_on:
                openings[word][opening] += 1
            if own & _DETERMINERS:
                opening = Role.COUNTED if Role.A in own else Role.THE
            elif not own & {Role.NOUN, Role.ADJECTIVE}:
                opening = Role.BARE
    for word, counts in openings.items():
        least = {Role.COUNTED: _LEAST_COUNTED, Role.BARE: _LEAST_BARE}
        roles[word] |= {role for role in least if counts[role] >= least[role] * counts.total()}
