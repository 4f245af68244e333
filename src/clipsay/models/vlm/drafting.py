"""One adapter's drafts of several clips at once, with how unsure it was of each word."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from clipsay.arrays import Floats
from clipsay.backbones.language import Adapter, LanguageModel
from clipsay.features import prompts
from clipsay.features.pictures import Scene
from clipsay.features.prefill import Prefill, Prefiller
from clipsay.models.beam import beam_search
from clipsay.models.config import DecodingConfig, Style
from clipsay.models.vlm.decoding import Continuations
from clipsay.models.vlm.rules import Bans, Rules
from clipsay.models.vlm.tuning import Tuning, Vocabulary

BATCH = 4  # Clips. More decode faster, but then nothing overlaps the image tower.
_ROWS = 12  # Sentences at once. Each holds 17 MB of keys and values.
_TOKENS_A_WORD = 1.4
_FURTHER = range(3, 4)  # Sentences after a paragraph's first, of which about one is then struck.


REQUESTS: dict[Style, str] = {
    "default": "Describe this video in one short sentence.",
    "brief": "Describe this video in a few words.",
    "detail": "Describe this video in a short paragraph.",
}


@dataclass(frozen=True)
class Draft:
    text: str
    entropies: Floats  # For each character, that of the choice of its token.
    is_cut_off: bool = False
    taught: Vocabulary | None = None  # If a user's adapter wrote it.


@dataclass(frozen=True)
class Drafter:
    language: LanguageModel
    reader: Prefiller
    bans: Bans
    adapter: Adapter
    style: Style
    search: DecodingConfig
    tuning: Tuning | None = None

    def read(self, scene: Scene) -> Prefill:
        request = self.language.encode(prompts.turn(REQUESTS[self.style]))
        return self.reader(scene, request, self.adapter)

    def reread(self, prefill: Prefill, text: str = "") -> Prefill:
        """Another drafter's pictures, with this one's answer begun by `text`."""
        conversation = f"{prompts.turn(REQUESTS[self.style])} {text}".rstrip()
        tokens = self.language.embed(self.language.encode(conversation))
        return replace(prefill, context=self.language.read(tokens, prefill.kv_cache, self.adapter))

    def drafts(
        self, prefills: Sequence[Prefill], without: Sequence[Collection[str]] | None = None
    ) -> list[Draft]:
        """One for each prefill, `without` that prefill's words."""
        without, size = without or [()] * len(prefills), max(1, _ROWS // self.search.beam)
        return [
            draft
            for at in range(0, len(prefills), size)
            for draft in self._search(prefills[at : at + size], without[at : at + size])
        ]

    def _search(
        self, prefills: Sequence[Prefill], without: Sequence[Collection[str]]
    ) -> list[Draft]:
        tuning, is_paragraph = self.tuning, self.style == "detail"
        most = round(_TOKENS_A_WORD * self.search.max_words * (2 if is_paragraph else 1))
        most = tuning.tokens if tuning else most
        taught = [tuning.vocabulary(each.scene) if tuning else Vocabulary() for each in prefills]
        sentences = range(most) if tuning else _FURTHER if is_paragraph else range(1, 2)
        rules = Rules(self.bans, taught, without, most, sentences)
        contexts = [prefill.context for prefill in prefills]
        network = Continuations(self.language, contexts, self.search.beam, most, self.adapter)
        found = beam_search(network, {}, np.ones(len(prefills)), rules, self.search.beam)

        drafts, decode = [], self.language.tokenizer.decode
        for clip, (tokens, own) in enumerate(zip(found, taught, strict=True)):
            ends = [len(decode(tokens[:n]).lstrip()) for n in range(len(tokens) + 1)]
            by_token = [rules.entropies[clip, *tokens[:n]] for n in range(len(tokens))]
            entropies = np.repeat(by_token, np.diff(np.maximum.accumulate(ends)))
            text, is_cut_off = decode(tokens).strip(), len(tokens) == most
            drafts.append(Draft(text, entropies, is_cut_off, own if tuning else None))
        return drafts
