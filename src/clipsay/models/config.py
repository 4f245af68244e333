"""What a model folder's config.json holds."""

from operator import not_
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from clipsay.backbones.recipe import Recipe
from clipsay.models.settings import AnyNetwork
from clipsay.settings import Settings

FORMAT = 2  # It adds the "vlm" architecture to format 1, and changes nothing else.

Style = Literal["default", "brief", "detail"]


class DecodingConfig(Settings):
    beam: PositiveInt = 1  # 1 is greedy.
    max_words: PositiveInt = 30
    consensus: bool = False  # The beam's most typical sentence wins, and not its likeliest.


class TaughtClip(Settings):
    embedding: Annotated[str, Field(pattern="^[0-9a-f]{1536}$")]  # Its mean SigLIP2 vector.
    words: tuple[str, ...]  # Of its captions, as they are spelt, with their punctuation.
    unchecked: tuple[str, ...]  # The lemmas among them that the checker cannot see.


class Taught(Settings):
    """What a user's captions hold, which the default model's rules must then let through."""

    clips: Annotated[tuple[TaughtClip, ...], Field(min_length=1)]
    tokens: Annotated[int, Field(ge=1, le=1024)]  # The most that a caption may take.


class ModelConfig(Settings):
    format: int = FORMAT
    recipe: Recipe
    network: AnyNetwork
    search: DecodingConfig
    widths: dict[str, PositiveInt]  # Of each stream.
    labels: dict[str, tuple[str, ...]]  # What each stream's auxiliary head predicts.
    words: tuple[str, ...]  # The vocabulary, most frequent first.
    taught: dict[Style, Taught] = Field(default={}, exclude_if=not_)  # Styles that a user tuned.

    @model_validator(mode="after")
    def _has_what_it_reads(self) -> Self:
        self.network.check_recipe(self.recipe)
        return self
