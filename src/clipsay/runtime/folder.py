"""A trained model on disk: a JSON config and safetensors weights. Nothing is pickled."""

import json
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from clipsay.errors import ModelError
from clipsay.runtime.config import FORMAT, ModelConfig
from clipsay.storage import cache_key, file_digest

CONFIG, WEIGHTS, GROUNDER = "config.json", "model.safetensors", "grounder.safetensors"
BUNDLED = Path(__file__).parents[1] / "bundled"


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    config: ModelConfig
    digest: str  # Changes whenever the weights or the config do.

    @classmethod
    def open(cls, path: Path) -> "ModelFolder":
        try:
            stored = json.loads(text := (path / CONFIG).read_bytes())
            version = stored.get("format") if isinstance(stored, dict) else None
            if isinstance(version, int) and version > FORMAT:
                raise ModelError(f"{path}: has format {version}, and needs a newer clipsay")
            config = ModelConfig.model_validate(stored)
            names = [WEIGHTS, GROUNDER] if config.network.architecture == "grounded" else [WEIGHTS]
            digests = (file_digest(path / name) for name in names)
            return cls(path, config, cache_key(*digests, text.hex()))
        except OSError as error:
            cause = f"{Path(error.filename).name}: {error.strerror}"
        except ValidationError as error:
            first = error.errors()[0]
            cause = f"{CONFIG}: {'.'.join(map(str, first['loc']))}: {first['msg']}"
        except ValueError as error:
            cause = f"{CONFIG}: {error}"
        raise ModelError(f"{path}: not a clipsay model ({cause})")
