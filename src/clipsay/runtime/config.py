"""What a model folder's config.json holds."""

from operator import not_
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator

from clipsay.features.recipe import Recipe
from clipsay.settings import Settings

FORMAT = 2  # It adds the "vlm" architecture to format 1, and changes nothing else.

Share = Annotated[float, Field(ge=0, lt=1)]
Style = Literal["default", "brief", "detail"]


class Coherence(Settings):
    """The weights of THVC's Eq. 11."""

    appearance: NonNegativeFloat = 0.1
    motion: NonNegativeFloat = 0.01
    object: NonNegativeFloat = 0.1
    attention: NonNegativeFloat = 0.01


class ThvcSettings(Settings):
    architecture: Literal["thvc"] = "thvc"
    width: PositiveInt = 512
    attention_width: PositiveInt = 128
    gate_width: PositiveInt = 64  # The encoder gate's bottleneck.
    dropout: Share = 0.5
    heads: bool = True
    stream_gate: bool = True
    source_target_gate: bool = True
    memory: Literal["running", "decoder"] = "running"  # What the gates consult (section 3.3).
    coherence: Coherence = Coherence()


class BoundarySettings(Settings):
    architecture: Literal["boundary"] = "boundary"
    width: PositiveInt = 512
    attention_width: PositiveInt = 128
    dropout: Share = 0.5
    boundary_encoder: bool = True  # BD
    attention: bool = True  # SA
    shared_attention: bool = True  # Off, the predictor has its own (SA*).
    prediction: Share = 0.5  # VP: the share of steps that predict video.
    prediction_weight: NonNegativeFloat = 1
    hierarchy: bool = True  # HLM
    gate_balance: NonNegativeFloat = 5  # The weight of the loss that keeps binary gates in use.


class GroundedSettings(Settings):
    architecture: Literal["grounded"] = "grounded"
    width: PositiveInt = 384
    word_width: PositiveInt = 192
    dropout: Share = 0.2
    shortlist: Annotated[int, Field(ge=16)] = 384  # The words that a clip's caption may use.


class VlmSettings(Settings):
    architecture: Literal["vlm"] = "vlm"
    rank: PositiveInt = 8  # Of each adapter.
    style: Style = "default"  # The adapter that a run trains.
    # As for the bundled model: start without its adapters, and let no new word past the rules.
    scratch: bool = False


NetworkSettings = Annotated[
    ThvcSettings | BoundarySettings | GroundedSettings | VlmSettings,
    Field(discriminator="architecture"),
]


class Search(Settings):
    beam: PositiveInt = 1  # 1 is greedy.
    max_words: PositiveInt = 30


class TaughtClip(Settings):
    look: Annotated[str, Field(pattern="^[0-9a-f]{1536}$")]  # Its mean SigLIP2 vector, as bytes.
    words: tuple[str, ...]  # Of its captions, as they are spelt, with their punctuation.
    unchecked: tuple[str, ...]  # The lemmas among them that the checker cannot see.


class Taught(Settings):
    """What a user's captions hold, which the default model's rules must then let through."""

    clips: Annotated[tuple[TaughtClip, ...], Field(min_length=1)]
    tokens: Annotated[int, Field(ge=1, le=1024)]  # The most that a caption may take.


class ModelConfig(Settings):
    format: int = FORMAT
    recipe: Recipe
    network: NetworkSettings
    search: Search
    widths: dict[str, PositiveInt]  # Of each stream.
    labels: dict[str, tuple[str, ...]]  # What each stream's auxiliary head predicts.
    words: tuple[str, ...]  # The vocabulary, most frequent first.
    taught: dict[Style, Taught] = Field(default={}, exclude_if=not_)  # Styles that a user tuned.

    @model_validator(mode="after")
    def _has_what_it_reads(self) -> Self:
        recipe = self.recipe
        has_all = recipe.pictures and recipe.keyframes and "appearance" in recipe.streams
        if isinstance(self.network, VlmSettings) and not has_all:
            raise ValueError("a vlm's recipe needs pictures, keyframes and an appearance stream")
        return self
