"""How the default model trains: one of its adapters learns the captions as they are written."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from statistics import median
from typing import Any

from clipsay.checking.checker import VlmChecker
from clipsay.checking.claims import Claim
from clipsay.datasets import Clip
from clipsay.errors import DatasetError, UsageError
from clipsay.features.pictures import Scene
from clipsay.features.store import FeatureStore, Store
from clipsay.models.config import ModelConfig, Taught, TaughtClip
from clipsay.models.folder import ModelFolder
from clipsay.models.vlm.captioner import drafters
from clipsay.models.vlm.drafting import BATCH
from clipsay.models.vlm.network import Adapters
from clipsay.models.vlm.settings import VlmSettings
from clipsay.models.vlm.tuning import packed_embedding
from clipsay.models.weights import load_weights
from clipsay.progress import notice, track
from clipsay.text.tagging import content_words, in_dictionary
from clipsay.text.tokens import caption_words
from clipsay.training.examples import Example
from clipsay.training.setup import TrainingData, TrainingSetup

_MOST_TOKENS = 256  # Of a caption.
_MOST_KEPT = 300  # Clips whose look and words the model keeps.
_DOUBTED = 0.5  # Log-odds.


def training_setup(data: TrainingData) -> TrainingSetup:
    store, config, start = data.store, data.config, data.start
    assert isinstance(store, FeatureStore)
    settings = config.network
    assert isinstance(settings, VlmSettings)
    checker, style = VlmChecker(config.recipe, store.engine), settings.style
    clips, validation = (_showing(c, store) for c in (data.clips, data.validation))
    if not clips:
        raise DatasetError("every training clip is blank, black or noise")
    if blank := len(data.clips) - len(clips):
        notice(f"Leaving out {blank} clips that are blank, black or noise.")

    def example(clip: Clip) -> Example:
        tokens = [checker.language.encode(" ".join(["", *text.split()])) for text in clip.captions]
        return Example(partial(_pictures, store, clip), [each[:_MOST_TOKENS] for each in tokens])

    examples = list(map(example, clips))
    taught = dict(start.config.taught) if start else {}
    if not settings.scratch:
        longest = max(len(caption) for each in examples for caption in each.captions)
        taught[style] = _taught(checker, clips, store, longest, taught.get(style))
    model = ModelConfig(
        recipe=config.recipe,
        network=settings,
        search=config.search,
        widths={},
        labels={},
        words=(),
        taught=taught,
    )
    adapters = Adapters(model)
    if start:
        _inherit(adapters, start)

    def write(trained: Any) -> list[str]:
        weights = {name: each.cpu().numpy() for name, each in trained.state_dict().items()}
        drafter, said = drafters(checker, weights, model)(style, True), dict[Clip, str]()
        for at in range(0, len(validation), BATCH):
            batch = validation[at : at + BATCH]
            drafts = drafter.drafts([drafter.read(Scene.of(store[clip])) for clip in batch])
            said |= zip(batch, (draft.text for draft in drafts), strict=True)
        return [" ".join(caption_words(said.get(clip, ""))) for clip in data.validation]

    return TrainingSetup(adapters, examples, write)


def _taught(
    checker: VlmChecker, clips: Sequence[Clip], store: Store, longest: int, before: Taught | None
) -> Taught:
    """The user's captions are true, so a word that the checker doubts in them is beyond it."""
    kept = clips[:: -(-len(clips) // _MOST_KEPT)]
    embeddings, odds = [], defaultdict(list)
    for clip in track(kept, "Checking the captions", len(kept)):
        prefill = checker.read(Scene.of(store[clip]))
        embeddings.append(packed_embedding(prefill.scene))
        for text in clip.captions[:2]:
            verdict = checker.judge(prefill, Claim.of(text))
            for phrase, each in zip(verdict.phrases, verdict.odds.tolist(), strict=True):
                odds[phrase.word.lemma].append(each)
    unchecked = {lemma for lemma, found in odds.items() if median(found) < _DOUBTED}
    own = []
    for clip, embedding in zip(kept, embeddings, strict=True):
        text = " ".join(clip.captions)
        # The checker agrees to any name.
        words = (
            w for w in content_words(text) if w.lemma in unchecked or not in_dictionary(w.lemma)
        )
        lemmas = sorted({word.lemma for word in words})
        own.append(
            TaughtClip(embedding=embedding, words=(*sorted({*text.split()}),), unchecked=(*lemmas,))
        )
    tokens = max(before.tokens if before else 0, longest * 3 // 2, 48)
    return Taught(clips=(*(before.clips if before else ()), *own), tokens=tokens)


def _inherit(adapters: Adapters, start: ModelFolder) -> None:
    """A style that is taught for the first time begins as the model's own."""
    load_weights(parent := Adapters(start.config), start)
    theirs = parent.state_dict()
    if theirs["default.out_up"].shape != adapters.state_dict()["default.out_up"].shape:
        raise UsageError("--from: the settings change the rank of the model's adapters")
    adapters.load_state_dict(
        {k: theirs.get(k, theirs[k.removeprefix("taught_")]) for k in adapters.state_dict()}
    )


def _showing(clips: Sequence[Clip], store: Store) -> list[Clip]:
    return [clip for clip in clips if len(store[clip]["pictures"])]


def _pictures(store: Store, clip: Clip) -> dict[str, Any]:
    return {"pictures": store[clip]["pictures"]}
