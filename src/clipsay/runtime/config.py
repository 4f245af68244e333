"""What a model folder's config.json holds."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveInt

from clipsay.features.recipe import Recipe
from clipsay.settings import Settings

FORMAT = 1

Share = Annotated[float, Field(ge=0, lt=1)]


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


NetworkSettings = Annotated[
    ThvcSettings | BoundarySettings | GroundedSettings,
    Field(discriminator="architecture"),
]


class Search(Settings):
    beam: PositiveInt = 1  # 1 is greedy.
    max_words: PositiveInt = 30


class ModelConfig(Settings):
    format: int = FORMAT
    recipe: Recipe
    network: NetworkSettings
    search: Search
    widths: dict[str, PositiveInt]  # Of each stream.
    labels: dict[str, tuple[str, ...]]  # What each stream's auxiliary head predicts.
    words: tuple[str, ...]  # The vocabulary, most frequent first.
