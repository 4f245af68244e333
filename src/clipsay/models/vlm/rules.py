"""What a draft may never hold: quotations, names, hedges, moods and repeats."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from clipsay.decoding.rules import pad_ended
from clipsay.graphs import Array, Floats
from clipsay.models.vlm.language import LanguageModel
from clipsay.text.vocabulary import END, PAD

# The model misreads text and guesses names, and no check here could tell.
_QUOTING = "reads says saying titled labeled labelled named spelling"
_HEDGING = (
    "possibly probably perhaps maybe likely seemingly apparently appears appear appearing seems "
    "seem suggesting suggests indicating indicates or shown shows depicts depicting captures"
)
_MOODS = (
    "atmosphere mood ambiance serene peaceful tranquil cozy beautiful stunning cute adorable "
    "lovely joyful cheerful happy happily sad somber dramatic scary playful relaxed enjoying"
)
_CAPITALS = "T TV Earth Christmas Halloween"  # None of which names a person or a people.
_PLAIN = re.compile(r"Ġ?(?:[A-Za-z0-9]+|[,.-]|'s)")  # In the tokeniser's spelling, Ġ is a space.


class Bans:
    """The tokens that are ruled out where a sentence begins, and within one."""

    def __init__(self, language: LanguageModel) -> None:
        self._language, tokens = language, language.tokenizer.get_vocab()
        banned = {f"Ġ{word}" for word in f"{_QUOTING} {_HEDGING} {_MOODS}".split()}
        plain = [
            n for token, n in tokens.items() if _PLAIN.fullmatch(token) and token not in banned
        ]
        self.opening = np.full(language.vocabulary, -np.inf, np.float32)
        self.opening[plain] = 0
        self.within = self.opening.copy()
        self.within[[n for t, n in tokens.items() if t[0] == "Ġ" and t[1:2].isupper()]] = -np.inf
        allowed = [END, *self.tokens(_CAPITALS.split())]
        self.opening[allowed] = self.within[allowed] = 0
        [self.stop] = language.encode(".")

    def tokens(self, words: Collection[str]) -> list[int]:
        return self._language.encode("".join(f" {word}" for word in words))

    def first_tokens(self, word: str) -> set[int]:
        """What would begin the word, in any of its usual forms."""
        forms = {word, word.lower(), word.capitalize(), f"{word}s", word.removesuffix("s")}
        return {self._language.encode(f" {form}")[0] for form in forms}


class Rules:
    """For one search. It also notes how unsure the model was of each next token."""

    def __init__(
        self,
        bans: Bans,
        allowed: Sequence[Collection[str]],
        doubted: Sequence[Collection[str]],
        tokens: int,
        sentences: range,
    ) -> None:
        """For each clip, the words that are `allowed` despite the bans, and those to do without.

        `sentences` is how many full stops a draft may have.
        """
        self._allowed = list(map(bans.tokens, allowed))
        self._bans, self._sentences, self.max_words = bans, sentences, tokens
        self._doubted = [[t for w in words for t in bans.first_tokens(w)] for words in doubted]
        self.entropies: dict[tuple[int, ...], float] = {}  # By clip, and its tokens so far.

    def apply(self, scores: Floats, written: Array) -> None:
        for clip, sentence in np.ndindex(scores.shape[:2]):
            own, said = scores[clip, sentence], written[clip, sentence].tolist()
            if said[-1:] in ([END], [PAD]):
                continue
            stops = said.count(self._bans.stop)
            begins = said[-1:] in ([], [self._bans.stop])
            if len(said) == self.max_words or stops >= self._sentences[-1]:
                own[:], own[END] = -np.inf, 0
                continue
            self.entropies[clip, *said] = -float((np.exp(own) * own).sum())
            kept = own[self._allowed[clip]]
            own += self._bans.opening if begins else self._bans.within
            own[self._allowed[clip]] = kept
            again = [said[at] for at in range(3, len(said)) if said[at - 3 : at] == said[-3:]]
            own[
                [
                    *again,
                    *self._doubted[clip],
                    *([] if said and stops in self._sentences else [END]),
                ]
            ] = -np.inf
        pad_ended(scores, written)
