"""Pretrained models' files, from a local folder or from one commit on Hugging Face.

A model on the hub is named `owner/model@commit`. `pinned` adds the commit to a name without one.
"""

import re
from functools import cache
from pathlib import Path

from clipsay.caching import Digests, file_stamp
from clipsay.errors import ModelError, first_line
from clipsay.storage import cache_key, file_digest

CHECKPOINT = ("config.json", "model.safetensors")

# Stored models that name no commit were trained on these, so never change one. To move a preset
# to newer weights, give it `name@commit`.
COMMITS = {
    "HuggingFaceTB/SmolVLM2-500M-Video-Instruct": "4cde9d208e19519c36917aa170fffc7e381aa0ad",
    "Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9",
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "google/siglip2-base-patch16-224": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "google/siglip2-large-patch16-256": "787800c8990e6f058423089178e718139608408c",
    "google/vit-base-patch16-224": "3f49326eb077187dfe1c2a2bb15fbd74e6ab91e3",
    "microsoft/resnet-50": "34c2154c194f829b11125337b98c8f5f9965ff19",
    "microsoft/xclip-base-patch32": "a2e27a78a2b5d802e894b8a1ef14f3a8ce490963",
}


def is_local(model: str) -> bool:
    return Path(model).is_absolute() or model.startswith(".")


def unpinned(model: str) -> str:
    return model if is_local(model) else model.partition("@")[0]


def pinned(model: str) -> str:
    """Any other model, or a branch or tag, gets the commit that this machine first downloaded."""
    if is_local(model) or re.search("@[0-9a-f]{40}$", model):
        return model
    name, _, revision = model.partition("@")
    commit = COMMITS.get(model) or _download(name, revision or "main", CHECKPOINT[0]).parent.name
    return f"{name}@{commit}"


def identity(model: str) -> str:
    """Changes when the model's files do. A local one may be trained further, or replaced."""
    if not is_local(model):
        return pinned(model)
    files = sorted(fetch(model, *CHECKPOINT).glob("*.json"))
    stamps = ((path, file_stamp(path)) for path in [*files, Path(model, CHECKPOINT[1])])
    return cache_key(*(path.name + _digest(path, stamp) for path, stamp in stamps))


def fetch(model: str, *filenames: str) -> Path:
    """The folder that holds these files of `model`. Only missing files touch the network."""
    if is_local(model):
        if missing := [name for name in filenames if not Path(model, name).is_file()]:
            raise ModelError(f"{model}: has no {missing[0]}")
        return Path(model)
    name, _, commit = pinned(model).partition("@")
    [folder] = {_download(name, commit, file).parents[file.count("/")] for file in filenames}
    return folder


def _download(model: str, revision: str, filename: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        found = try_to_load_from_cache(model, filename, revision=revision)
        if isinstance(found, str) and _is_intact(Path(found)):
            return Path(found)
        again = isinstance(found, str)
        return Path(hf_hub_download(model, filename, revision=revision, force_download=again))
    except Exception as error:  # The hub raises from several unrelated families.
        cause = first_line(error) or type(error).__name__
        raise ModelError(f"{model}: cannot download {filename}: {cause}") from error


def _is_intact(path: Path) -> bool:
    """The hub's cache links each large file to one that is named by its SHA-256."""
    expected = path.readlink().name if path.is_symlink() else ""
    return not re.fullmatch("[0-9a-f]{64}", expected) or file_digest(path) == expected


@cache
def _digest(path: Path, stamp: str) -> str:
    try:
        return Digests().version(path).digest
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}") from error
