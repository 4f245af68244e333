"""Two models' opinions of a phrase: the language model is asked, and SigLIP2 matches its text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from clipsay.arrays import Floats
from clipsay.backbones.graphs import Engine
from clipsay.backbones.language import LanguageModel
from clipsay.backbones.texts import ordinary_sentences
from clipsay.backbones.towers import read_text
from clipsay.checking.phrases import SOMETHING, Phrase
from clipsay.features import prompts
from clipsay.features.conversation import Reading

ADAPTER = Path(__file__).with_name("adapter.safetensors")  # tools/train_checker.py makes it.
ANSWERS = " Yes", " No"
_AT_ONCE = 48  # Questions in a pass. Its attention grows with their square.
_LONGEST = 100  # Characters of a phrase.


@dataclass(frozen=True)
class Evidence:
    asked: Floats  # The log-odds of "Yes" against "No", (phrases,).
    # How well each keyframe matches the phrase's noun, in standard deviations above what it gets
    # from ordinary sentences, (phrases, frames).
    matched: Floats


class EvidenceExtractor:
    def __init__(self, language: LanguageModel, matcher: str, engine: Engine) -> None:
        self._language = language
        self._answers = [language.encode(answer)[0] for answer in ANSWERS]
        self._ordinary = ordinary_sentences(matcher, engine)
        self._vector = lru_cache(4096)(read_text(matcher, engine))

    def __call__(self, reading: Reading, phrases: Sequence[Phrase]) -> Evidence:
        frames = reading.scene.appearance
        texts = list(map(question, phrases))
        nouns = [self._vector(_indefinite(p.noun or p.text, p.noun)) for p in phrases]
        usual = np.einsum("sw,fw->sf", self._ordinary, frames)
        matched = (np.einsum("pw,fw->pf", nouns, frames) - usual.mean(0)) / usual.std(0)
        answers = self._ask(reading, list(dict.fromkeys(texts)))
        return Evidence(np.array([answers[text] for text in texts], np.float32), matched)

    def _ask(self, reading: Reading, texts: Sequence[str]) -> dict[str, float]:
        language, odds = self._language, list[float]()
        for at in range(0, len(texts), _AT_ONCE):
            branches = list(map(language.encode, texts[at : at + _AT_ONCE]))
            logits = language.logits(
                language.read_branches(reading.memory, branches), self._answers
            )
            odds += (logits[:, 0] - logits[:, 1]).tolist()
        return dict(zip(texts, odds, strict=True))


def question(phrase: Phrase) -> str:
    """The instruction comes first, so that all the questions share it."""
    return prompts.turn(f"Answer yes or no. Can you see {_indefinite(phrase.text, phrase.noun)}?")


def _indefinite(text: str, noun: str) -> str:
    is_plural = noun.endswith(("s", "men", "people", "children")) and not noun.endswith(
        ("ss", "us")
    )
    article = "" if is_plural or noun in ("", SOMETHING) else "an " if text[0] in "aeiou" else "a "
    return f"{article}{text}"[:_LONGEST]
