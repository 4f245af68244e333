"""The table of model families, and what the rest of the package may ask of one."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, SerializeAsAny

from clipsay.backbones.recipe import Recipe
from clipsay.settings import Settings

# By "architecture" in config.json: a module with a `NetworkSettings` as FAMILY, and its PRESETS.
FAMILIES = {
    "vlm": "clipsay.models.vlm.settings",
    "grounded": "clipsay.models.grounded.settings",
    "thvc": "clipsay.models.thvc.settings",
    "boundary": "clipsay.models.boundary.settings",
}


class NetworkSettings(Settings):
    """A family's subclass adds its sizes and switches as fields, which are stored."""

    architecture: str

    # Each is "module:name", imported when it is needed, so that captioning loads no torch.
    captioner_class: ClassVar[str]  # A `models.base.Captioner`.
    network_class: ClassVar[str]  # A `models.network.Trainable`.
    training_setup: ClassVar[str]  # A function from `TrainingData` to a `TrainingSetup`.

    files: ClassVar[tuple[str, ...]] = ()  # Of its folder, besides the config and the weights.
    writes_detail: ClassVar[bool] = False
    can_be_finetuned: ClassVar[bool] = False  # With --from: it reads `TrainingData.start`.
    reads_precomputed: ClassVar[bool] = False  # With --features.
    learns_from_text: ClassVar[bool] = False  # With --text.
    is_self_critical: ClassVar[bool] = False  # It takes `--set practice`.
    is_recurrent: ClassVar[bool] = False  # It takes `--set strategy`, and a report can trace it.
    min_clips_for_validation: ClassVar[int] = 0  # With fewer clips, all of them are trained on.

    @property
    def learns_from_uncaptioned(self) -> bool:
        return False

    def check_recipe(self, recipe: Recipe) -> None:
        """Raises ValueError if it cannot read such features."""

    def default_start(self, recipe: Recipe) -> Path | None:
        """The model that a run fine-tunes when the user names none."""
        return None

    def for_finetuning(self) -> Self:
        """Without what only says how its last run went."""
        return self


def _in_its_family(settings: Any) -> Any:
    if not isinstance(settings, dict):
        return settings
    if (name := str(settings.get("architecture"))) not in FAMILIES:
        raise ValueError(f"the architecture {name!r} is none of {', '.join(FAMILIES)}")
    return resolve_name(f"{FAMILIES[name]}:FAMILY").model_validate(settings)


AnyNetwork = Annotated[SerializeAsAny[NetworkSettings], BeforeValidator(_in_its_family)]
