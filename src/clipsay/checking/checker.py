"""The default checker, which weighs two models' evidence for each phrase of a caption."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from threading import Lock, Thread

import numpy as np

from clipsay.arrays import Floats
from clipsay.backbones.graphs import Engine, after_fork
from clipsay.backbones.language import LanguageModel, is_converted
from clipsay.backbones.recipe import SIGLIP, Backbone, Recipe, Stream
from clipsay.checking.claims import Claim, read_claim
from clipsay.checking.evidence import Evidence, EvidenceExtractor
from clipsay.checking.measured import MEASURED, describe_light_and_camera
from clipsay.checking.phrases import SOMETHING, Phrase, phrases_of
from clipsay.checking.verdicts import Verdict
from clipsay.errors import ClipsayError
from clipsay.features.extractor import Features
from clipsay.features.pictures import Scene
from clipsay.features.prefill import Prefill, Prefiller

RECIPE = Recipe(
    frames=4,
    streams={"appearance": Stream(backbone=SIGLIP)},
    keyframes=True,
    pictures=Backbone(name="HuggingFaceTB/SmolVLM2-500M-Video-Instruct", size=512),
)

# The weights of logistic regressions, with the adapter and without. tools/calibrate.py fits them.
CALIBRATION = Path(__file__).with_name("calibration.json")

_SURE = 4.0  # Log-odds.
MOST_PHRASES = 4  # Or a long enough sentence would excuse any word.
_TRUE_OF_BLANKS = {
    "black": "black dark blank empty plain",
    "blank": "blank empty plain solid color colour",
    "noise": "noise noisy static random grain",
}
_FRAMING = "screen show video picture image frame background"


class VlmChecker:
    """Each part is loaded when it is first needed. The default captioner shares them."""

    def __init__(self, recipe: Recipe, engine: Engine) -> None:
        assert recipe.pictures
        self.recipe, self._base, self._engine = recipe, recipe.pictures, engine
        self._is_adapted = self._base == RECIPE.pictures  # The adapter suits no other model.
        fitted = json.loads(CALIBRATION.read_bytes())
        self.weights: dict[str, list[float]] = fitted["adapted" if self._is_adapted else "plain"]
        self._loading = Lock()
        self._language: LanguageModel | None = None
        after_fork(self, lambda child: setattr(child, "_loading", Lock()))

    @property
    def language(self) -> LanguageModel:
        with self._loading:
            self._language = self._language or LanguageModel(self._base.name, self._engine)
        return self._language

    def preload(self) -> None:
        """In the background. A download or a fault is left to the caller's own thread."""

        def load() -> None:
            with suppress(ClipsayError):
                self.language  # noqa: B018

        is_begun = self._language or self._loading.locked()
        if not is_begun and is_converted(self._base.name, self._engine):
            Thread(target=load).start()

    @cached_property
    def read(self) -> Prefiller:
        return Prefiller(self.language)

    @cached_property
    def evidence(self) -> EvidenceExtractor:
        return EvidenceExtractor(self.language, self._engine, self._is_adapted)

    def claim(self, text: str) -> Claim:
        return read_claim(text)

    def check(self, features: Features, claims: Sequence[Claim]) -> list[Verdict]:
        scene = Scene.of(features.streams)
        seen = scene if scene.blank else self.read(scene)
        return [self.judge(seen, claim) for claim in claims]

    def judge(self, seen: Prefill | Scene, claim: Claim) -> Verdict:
        """A blank scene has no pictures to read."""
        phrases = phrases_of(*claim)
        if isinstance(seen, Scene):
            true = f"{_FRAMING} {_TRUE_OF_BLANKS[seen.blank or 'blank']}".split()
            sure = [_SURE if phrase.word.lemma in true else -_SURE for phrase in phrases]
            return Verdict(phrases, np.array(sure), np.full(len(phrases), seen.times[0]))
        if not phrases:
            return Verdict(phrases, np.zeros(0, np.float32), np.zeros(0, np.float32))
        prior = _prior(phrases)
        shown, times = self._weigh(seen, phrases)
        shown = np.where([phrase.is_judged for phrase in phrases], shown + prior, np.inf)
        # Of a white dog, only "horse" is wrong in "a white horse is lying".
        found = zip(phrases, shown, strict=True)
        wrong = {p.noun for p, odds in found if p.kind == "object" and odds < 0 and not p.is_denied}
        if freed := {n: q for n, p in enumerate(phrases) if (q := _without(p, wrong)) != p}:
            places, (again, _) = [*freed], self._weigh(seen, [*freed.values()])
            shown[places] = np.maximum(shown[places], again + prior[places])
        for sentence in MEASURED.finditer(claim.text):
            within = [sentence.start() <= phrase.word.start < sentence.end() for phrase in phrases]
            if seen.scene.camera or "camera" not in sentence[0]:
                is_true = sentence[0] in describe_light_and_camera(seen.scene)
                shown[within] = _SURE if is_true else -_SURE
        return Verdict(phrases, shown, times)

    def _weigh(self, prefill: Prefill, phrases: Sequence[Phrase]) -> tuple[Floats, Floats]:
        """Each phrase's log-odds from an even prior, and the time of its best frame."""
        evidence = self.evidence(prefill, phrases)
        weights = [self.weights["thing" if p.kind == "object" else "trait"] for p in phrases]
        times = prefill.scene.times[evidence.matched.argmax(1)]
        return (predictors(evidence) * weights).sum(1), times


def _without(phrase: Phrase, nouns: Collection[str]) -> Phrase:
    if phrase.kind == "object":
        return phrase
    if any(phrase.complement.endswith(noun) for noun in nouns):
        phrase = replace(phrase, complement="")
    return replace(phrase, noun=SOMETHING) if phrase.noun in nouns else phrase


def predictors(evidence: Evidence) -> Floats:
    return np.stack([evidence.asked, evidence.matched.max(1), np.ones_like(evidence.asked)], 1)


def _prior(phrases: Sequence[Phrase]) -> Floats:
    """Log-odds. A wrong sentence mostly has one wrong phrase, so each of many is likelier true."""
    sizes = Counter(
        sentence for sentence, _ in {(p.sentence, p.text) for p in phrases if p.is_judged}
    )
    signs = np.array([-1 if phrase.is_denied else 1 for phrase in phrases])
    odds: Floats = signs * np.log([np.clip(sizes[p.sentence], 1, MOST_PHRASES) for p in phrases])
    return odds
