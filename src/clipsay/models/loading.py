"""A captioner from its config, and to and from its folder."""

from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save

from clipsay.errors import ModelError
from clipsay.models.boundary import BoundaryAware
from clipsay.models.captioner import Captioner, Trainable
from clipsay.models.grounded import Grounded
from clipsay.models.thvc import Thvc
from clipsay.runtime.config import ModelConfig
from clipsay.runtime.folder import CONFIG, WEIGHTS, ModelFolder
from clipsay.storage import atomic

_ARCHITECTURES: dict[str, type[Captioner]] = {
    "thvc": Thvc,
    "boundary": BoundaryAware,
    "grounded": Grounded,
}


def build_captioner(config: ModelConfig) -> Captioner:
    return _ARCHITECTURES[config.network.architecture](config)


def load_captioner(folder: ModelFolder) -> Captioner:
    load_weights(captioner := build_captioner(folder.config), folder)
    return captioner


def load_weights(captioner: Trainable, folder: ModelFolder) -> None:
    try:
        captioner.load_state_dict(load_file(folder.path / WEIGHTS))
    except (SafetensorError, RuntimeError) as error:
        cause = f"is damaged, or is not of the model in {CONFIG}"
        raise ModelError(f"{folder.path / WEIGHTS}: {cause}") from error


def save_captioner(captioner: Trainable, folder: Path) -> None:
    """In half precision, which halves the file and changes next to no caption."""
    with atomic(folder / CONFIG) as draft:
        draft.write_text(captioner.config.model_dump_json(indent=1) + "\n", encoding="utf-8")
    # Vectors stay whole: they are small, and the statistics of a stream can be of any size.
    weights = {name: w.half() if w.ndim > 1 else w for name, w in captioner.state_dict().items()}
    with atomic(folder / WEIGHTS) as draft:
        draft.write_bytes(save(weights))
