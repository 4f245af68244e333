"""A network from its config, and to and from its folder."""

from pathlib import Path
from pkgutil import resolve_name

from safetensors import SafetensorError
from safetensors.torch import load_file, save

from clipsay.errors import ModelError
from clipsay.models.config import ModelConfig
from clipsay.models.folder import CONFIG, WEIGHTS, ModelFolder
from clipsay.models.network import EncoderDecoder, Trainable
from clipsay.storage import atomic


def build_network(config: ModelConfig) -> EncoderDecoder:
    network: EncoderDecoder = resolve_name(config.network.network_class)(config)
    return network


def load_network(folder: ModelFolder) -> EncoderDecoder:
    load_weights(network := build_network(folder.config), folder)
    return network


def load_weights(network: Trainable, folder: ModelFolder) -> None:
    try:
        network.load_state_dict(load_file(folder.path / WEIGHTS))
    except (SafetensorError, RuntimeError) as error:
        cause = f"is damaged, or is not of the model in {CONFIG}"
        raise ModelError(f"{folder.path / WEIGHTS}: {cause}") from error


def save_network(network: Trainable, folder: Path) -> None:
    """In half precision, which halves the file and changes next to no caption."""
    with atomic(folder / CONFIG) as draft:
        draft.write_text(network.config.model_dump_json(indent=1) + "\n", encoding="utf-8")
    # Vectors stay whole: they are small, and the statistics of a stream can be of any size.
    weights = {name: w.half() if w.ndim > 1 else w for name, w in network.state_dict().items()}
    with atomic(folder / WEIGHTS) as draft:
        draft.write_bytes(save(weights))
