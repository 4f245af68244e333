"""A trained model on disk: a JSON config and safetensors weights. Nothing is pickled."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from clipsay.errors import ModelError, UsageError
from clipsay.models.config import FORMAT, ModelConfig
from clipsay.storage import cache_key, file_digest

CONFIG, WEIGHTS = "config.json", "model.safetensors"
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
            digests = (file_digest(path / name) for name in (WEIGHTS, *config.network.files))
            return cls(path, config, cache_key(*digests, text.hex()))
        except OSError as error:
            cause = f"{Path(error.filename).name}: {error.strerror}"
        except ValidationError as error:
            first = error.errors()[0]
            cause = f"{CONFIG}: {'.'.join(map(str, first['loc']))}: {first['msg']}"
        except ValueError as error:
            cause = f"{CONFIG}: {error}"
        raise ModelError(f"{path}: not a clipsay model ({cause})")

    def is_current(self) -> bool:
        """Weights are read when first needed, and by then a run may have written better ones."""
        try:
            return self.open(self.path).digest == self.digest
        except ModelError:
            return False

    def require_streams(self, given: Collection[str]) -> None:
        """A model reads what it was trained on: videos, or files of the same streams."""
        if self.config.recipe.streams:
            if given:
                raise UsageError(f"--features: {self.path} was trained on videos, and reads those")
        elif set(given) != set(self.config.widths):
            wanted = " ".join(f"--features {stream}=PATH" for stream in self.config.widths)
            raise UsageError(
                f"{self.path}: was trained on precomputed features, and cannot make them from "
                f"video; give {wanted}"
            )
