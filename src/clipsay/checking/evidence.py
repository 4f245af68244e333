"""Two models' opinions of a phrase: the language model is asked, and SigLIP2 matches its text."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file

from clipsay.arrays import Floats, unit
from clipsay.backbones.graphs import Engine
from clipsay.backbones.language import LanguageModel
from clipsay.backbones.recipe import SIGLIP
from clipsay.backbones.texts import ordinary_sentences
from clipsay.backbones.towers import read_text
from clipsay.checking.phrases import SOMETHING, Phrase
from clipsay.features import prompts
from clipsay.features.prefill import Prefill

ADAPTER = Path(__file__).with_name("adapter.safetensors")  # tools/train_checker.py makes it.
KEYWORDS = Path(__file__).with_name("keywords.safetensors")  # And tools/embed_keywords.py this.
ANSWERS = " Yes", " No"
_AT_ONCE = 48  # Questions in a pass. Its attention grows with their square.
_LONGEST = 100  # Characters of a phrase.


@dataclass(frozen=True)
class Evidence:
    asked: Floats  # The log-odds of "Yes" against "No", (phrases,).
    # How well each keyframe matches the phrase's keyword, in standard deviations above what it gets
    # from ordinary sentences, (phrases, frames).
    matched: Floats


class EvidenceExtractor:
    def __init__(self, language: LanguageModel, engine: Engine, is_adapted: bool) -> None:
        self._language = language
        self._adapter = language.prepared(load_file(ADAPTER)) if is_adapted else None
        self._answers = [language.encode(answer)[0] for answer in ANSWERS]
        self._ordinary = ordinary_sentences(SIGLIP.name, engine)
        self._read_text = lru_cache(4096)(read_text(SIGLIP.name, engine))
        with safe_open(KEYWORDS, "numpy") as file:
            words, vectors = json.loads(file.metadata()["words"]), file.get_tensor("vectors")
        self._keywords = dict(zip(words, vectors, strict=True))

    def __call__(self, prefill: Prefill, phrases: Sequence[Phrase]) -> Evidence:
        frames = prefill.scene.appearance
        texts = list(map(question, phrases))
        words = [self._vector(phrase.keyword[:_LONGEST]) for phrase in phrases]
        usual = np.einsum("sw,fw->sf", self._ordinary, frames)
        matched = (np.einsum("pw,fw->pf", words, frames) - usual.mean(0)) / usual.std(0)
        answers = self._ask(prefill, list(dict.fromkeys(texts)))
        return Evidence(np.array([answers[text] for text in texts], np.float32), matched)

    def _vector(self, text: str) -> Floats:
        """Reading a word takes a twentieth of a second, so the commonest come ready."""
        if text in self._keywords:
            return unit(self._keywords[text].astype(np.float32))
        return self._read_text(text)

    def _ask(self, prefill: Prefill, texts: Sequence[str]) -> dict[str, float]:
        language, odds = self._language, list[float]()
        for at in range(0, len(texts), _AT_ONCE):
            branches = list(map(language.encode, texts[at : at + _AT_ONCE]))
            states = language.read_branches(prefill.kv_cache, branches, self._adapter)
            logits = language.logits(states, self._answers)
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
