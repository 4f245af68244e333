"""A grounder as one safetensors file: arrays under their fields' paths, and names as metadata."""

import json
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from clipsay.errors import ModelError
from clipsay.models.grounded.grounder import Grounder

_HALVED_ABOVE = 100_000  # Numbers in an array. Small arrays cost nothing to keep whole.


def pack(grounder: Grounder) -> bytes:
    arrays, names = {}, {}

    def walk(value: Any, key: str) -> None:
        if is_dataclass(value):
            for field in fields(value):
                walk(getattr(value, field.name), f"{key}.{field.name}")
        elif isinstance(value, tuple):
            names[key] = value
        elif value.dtype.kind == "f":
            kind = np.float16 if value.size > _HALVED_ABOVE else np.float32
            arrays[key] = np.array(value, kind, order="C")
        else:
            is_small = np.abs(value).max(initial=0) < 2**15
            arrays[key] = np.array(value, np.int16 if is_small else np.int32, order="C")

    walk(grounder, "grounder")
    return save(arrays, {"names": json.dumps(names)})


def unpack(path: Path) -> Grounder:
    try:
        with safe_open(path, "np") as file:
            names = json.loads(file.metadata()["names"])

            def build(kind: Any, key: str) -> Any:
                if isinstance(kind, type) and is_dataclass(kind):
                    return kind(*(build(f.type, f"{key}.{f.name}") for f in fields(kind)))
                if key in names:
                    return tuple(names[key])
                array = file.get_tensor(key)
                return array.astype(np.float32 if array.dtype.kind == "f" else np.intp, copy=False)

            grounder: Grounder = build(Grounder, "grounder")
            return grounder
    except (OSError, SafetensorError, KeyError) as error:
        raise ModelError(f"{path}: cannot be read: {error}") from error
