"""The training captions, as words, concepts and grammatical roles."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from clipsay.arrays import Array, Arrays, Floats
from clipsay.models.grounded.concepts import KINDS, Concepts
from clipsay.models.grounded.grammar import FUNCTION_WORDS, Role
from clipsay.models.grounded.ngrams import SKIPPED, WordUsage
from clipsay.models.grounded.search import SPECIAL_TOKENS
from clipsay.text.sentences import is_english
from clipsay.text.tagging import content_words_of
from clipsay.text.vocabulary import Vocabulary

Sentence = Sequence[str]
Tokens = Sequence[int]
TagCounts = Counter[tuple[str, str]]  # How often the tagger gave a word each lemma and kind.

_LEAST_SHARE = 0.15  # Of a word's uses, for it to have a role.
_LEAST_COUNTED, _LEAST_BARE = 0.12, 0.45  # The second is high, as careless captions omit articles.
_LEAST_GRAMMATICAL = 0.97  # The grammar applies if this share of clips has a caption that fits it.

_NOUNS = {Role.NOUN, Role.PLURAL}
_VERBS = {Role.VERB, Role.VERB_S, Role.VERB_ING, Role.VERB_ED}
_DETERMINERS = {Role.A, Role.THE, Role.MANY}
_NOT_IN_SKELETON = {*_DETERMINERS, Role.IS, Role.ARE}


@dataclass(frozen=True)
class Lemmas:
    """How a vocabulary's words group into concepts. The fields are as in `Concepts`."""

    names: tuple[str, ...]
    spellings: tuple[str, ...]  # Each concept's commonest word.
    kinds: Array
    of_word: Array
    word_shares: Floats
    tags: Mapping[str, TagCounts]  # By word.

    @classmethod
    def find(cls, sentences: Sequence[Sentence], vocabulary: Vocabulary) -> "Lemmas":
        """A word takes the lemma and kind that the tagger gives it most often."""
        counts = Counter(word for sentence in sentences for word in sentence)
        tags: dict[str, TagCounts] = defaultdict(Counter)
        texts = Counter(map(" ".join, sentences if is_english(vocabulary.words) else ()))
        for words, times in zip(content_words_of([*texts]), texts.values(), strict=True):
            for found in words:
                tags[found.text][found.lemma, found.kind] += times

        ids: dict[str, int] = {}
        firsts, of_word = [], np.zeros(len(vocabulary), int)
        uses = np.zeros(len(vocabulary), np.float32)
        for word, token in zip(vocabulary.words, vocabulary.encode(vocabulary.words), strict=True):
            is_content = 2 * tags[word].total() >= max(counts[word], 1)
            name, kind = tags[word].most_common(1)[0][0] if is_content else (word, "other")
            if name not in ids:
                ids[name] = len(ids)
                firsts.append((word, KINDS.index(kind)))
            of_word[token], uses[token] = ids[name], max(counts[word], 1)
        spellings, kinds = zip(*firsts, strict=True)
        shares = (uses / np.bincount(of_word, uses)[of_word]).astype(np.float32)
        return cls(tuple(ids), spellings, np.array(kinds), of_word, shares, tags)


@dataclass(frozen=True)
class Corpus:
    """All that a grounder learns from."""

    vocabulary: Vocabulary
    captions: Sequence[Sequence[Sentence]]  # By clip.
    streams: Sequence[Arrays]  # Of the first of those clips. The rest have only captions.
    validation_captions: Sequence[Sequence[Sentence]]
    validation_streams: Sequence[Arrays]

    @cached_property
    def tokens(self) -> list[list[Tokens]]:
        return [list(map(self.vocabulary.encode, clip)) for clip in self.captions]

    @cached_property
    def lemmas(self) -> Lemmas:
        return Lemmas.find([*chain.from_iterable(self.captions)], self.vocabulary)


def mentions(sentences: Sequence[Tokens], lemmas: Lemmas | Concepts) -> csr_array:
    """(sentences, concepts): one where a sentence mentions a concept."""
    words = np.concatenate([np.array(sentence, int) for sentence in sentences])
    rows = np.repeat(np.arange(len(sentences)), list(map(len, sentences)))
    known = lemmas.word_shares[words] > 0
    cells = np.ones(known.sum(), np.float32), (rows[known], lemmas.of_word[words[known]])
    return csr_array(cells, shape=(len(sentences), len(lemmas.names))).minimum(1)


def clip_shares(clips: Sequence[Sequence[Tokens]], lemmas: Lemmas | Concepts) -> csr_array:
    """(clips, concepts): the share of a clip's captions that mention a concept."""
    sizes = np.array(list(map(len, clips)))
    rows = np.repeat(np.arange(len(clips)), sizes)
    means = csr_array(((1 / sizes[rows]).astype(np.float32), (rows, np.arange(len(rows)))))
    return means @ mentions([sentence for clip in clips for sentence in clip], lemmas)


def fit_usage(corpus: Corpus, concept_of_word: Array, parent: WordUsage | None = None) -> WordUsage:
    """The `parent`'s words, which come first, stay as they are."""
    vocabulary, sentences = corpus.vocabulary, list(chain.from_iterable(corpus.tokens))
    uses = np.bincount([*chain.from_iterable(sentences)], minlength=len(vocabulary))
    tags = map(corpus.lemmas.tags.get, vocabulary.words)
    roles: list[set[Role]] = [set() for _ in range(SPECIAL_TOKENS)]
    roles += map(_roles, vocabulary.words, tags, uses[SPECIAL_TOKENS:])
    _add_countability(roles, sentences)

    is_skipped = [bool(each & _NOT_IN_SKELETON) or each == {Role.ADJECTIVE} for each in roles]
    skeleton = np.where(is_skipped, SKIPPED, concept_of_word + SPECIAL_TOKENS)
    skeleton[:SPECIAL_TOKENS] = range(SPECIAL_TOKENS)
    usage = WordUsage(tuple("".join(sorted(each)) for each in roles), skeleton, np.zeros(0, int))
    if parent:
        skeleton[: len(parent.skeleton)] = parent.skeleton
        inherited = (*parent.roles, *usage.roles[len(parent.roles) :]) if parent.roles else ()
        usage = WordUsage(inherited, skeleton, parent.hashes)
    # A user's captions may be of another style or language, which the model must be free to learn.
    fits = [any(map(usage.is_grammatical, clip)) for clip in corpus.tokens]
    if np.mean(fits) < _LEAST_GRAMMATICAL:
        usage = replace(usage, roles=())
    return usage.including(sentences)


def _roles(word: str, tags: TagCounts | None, uses: int) -> set[Role]:
    fixed = {role for role, words in FUNCTION_WORDS.items() if word in words.split()}
    if fixed - {Role.GROUP, Role.OTHER}:
        return fixed
    counts: Counter[Role] = Counter()
    for (lemma, kind), times in (tags or {}).items():
        counts[_role(word, lemma, kind)] += times
    return fixed | {role for role, times in counts.items() if times >= _LEAST_SHARE * uses}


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


def _add_countability(roles: list[set[Role]], sentences: Sequence[Tokens]) -> None:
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
