"""What a draft may never hold: quotations, names, hedges, moods and repeats."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from clipsay.arrays import Array, Floats
from clipsay.backbones.language import LanguageModel
from clipsay.models.rules import pad_ended
from clipsay.models.vlm.tuning import Vocabulary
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
_AFTER_THE = "text word words name names title letters"  # What follows these is a quotation.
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
        marks = [*language.tokenizer.get_added_tokens_decoder()]
        self.text = np.setdiff1d(np.arange(len(tokens)), marks)  # All that another language needs.
        [self.stop], [self.the] = language.encode("."), language.encode(" the")
        self.after_the = self.tokens(_AFTER_THE.split())

    def tokens(self, words: Collection[str]) -> list[int]:
        return self._language.encode("".join(f" {word}" for word in words))

    def first_tokens(self, words: Collection[str]) -> set[int]:
        """What would begin the words, in any of their usual forms."""
        forms = ((w, w.lower(), w.capitalize(), f"{w}s", w.removesuffix("s")) for w in words)
        return {self._language.encode(f" {form}")[0] for each in forms for form in each}


class Rules:
    """For one search. It also notes how unsure the model was of each next token."""

    def __init__(
        self,
        bans: Bans,
        taught: Sequence[Vocabulary],
        doubted: Sequence[Collection[str]],
        tokens: int,
        sentences: range,
    ) -> None:
        """For each clip, its `taught` and `doubted` words. `sentences` counts full stops."""
        self._bans, self._sentences, self.max_words = bans, sentences, tokens
        self._allowed, self._doubted = list[Array](), list[list[int]]()
        for own, words in zip(taught, doubted, strict=True):
            allowed = bans.tokens(own.allowed)
            self._allowed.append(np.array(allowed, int) if own.is_english else bans.text)
            # Another clip's name may begin as this one's does.
            others = bans.first_tokens(own.elsewhere if own.is_english else ()) - {*allowed}
            self._doubted.append([*others, *bans.first_tokens(words)])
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
            if said[-1:] == [self._bans.the]:
                own[self._bans.after_the] = -np.inf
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
