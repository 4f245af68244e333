"""The named recipes of every family."""

from collections.abc import Callable, Mapping
from importlib import import_module

from clipsay.errors import UsageError
from clipsay.models.settings import FAMILIES, NetworkSettings
from clipsay.training.config import RunConfig


def _gathered(table: str) -> dict[str, RunConfig]:
    tables = (getattr(import_module(module), table, {}) for module in FAMILIES.values())
    return {name: config for each in tables for name, config in each.items()}


PRESETS = _gathered("PRESETS")
# A run that 0.1.0 began goes on with the preset that it had.
FORMER_PRESETS = PRESETS | _gathered("FORMER_PRESETS")


def preset(name: str, presets: Mapping[str, RunConfig] = PRESETS) -> RunConfig:
    if name not in presets:
        raise UsageError(f"--preset {name}: expected one of {', '.join(presets)}")
    return presets[name]


def first_preset(option: str, takes: Callable[[NetworkSettings], bool]) -> str:
    """That `takes` a command's `option`."""
    for name, config in PRESETS.items():
        if takes(config.network):
            return name
    raise UsageError(f"{option}: no preset takes it")
