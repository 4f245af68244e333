"""Pretrained models' files, from a local folder or from Hugging Face."""

from pathlib import Path

from clipsay.errors import ModelError, first_line


def is_local(model: str) -> bool:
    return Path(model).is_absolute() or model.startswith(".")


def fetch(model: str, *filenames: str) -> Path:
    """The folder that holds these files of `model`. Only missing files touch the network."""
    if is_local(model):
        if missing := [name for name in filenames if not Path(model, name).is_file()]:
            raise ModelError(f"{model}: has no {missing[0]}")
        return Path(model)

    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    for name in filenames:
        found = try_to_load_from_cache(model, name)
        try:
            path = Path(found if isinstance(found, str) else hf_hub_download(model, name))
        except Exception as error:  # The hub raises from several unrelated families.
            cause = first_line(error) or type(error).__name__
            raise ModelError(f"{model}: cannot download {name}: {cause}") from error
    return path.parents[name.count("/")]
