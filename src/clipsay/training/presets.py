"""The named recipes of every family."""

from collections.abc import Callable
from pkgutil import resolve_name

from clipsay.errors import UsageError
from clipsay.models.settings import FAMILIES, NetworkSettings
from clipsay.training.config import RunConfig

PRESETS: dict[str, RunConfig] = {
    name: config
    for module in FAMILIES.values()
    for name, config in resolve_name(f"{module}:PRESETS").items()
}


def preset(name: str) -> RunConfig:
    if name not in PRESETS:
        raise UsageError(f"--preset {name}: expected one of {', '.join(PRESETS)}")
    return PRESETS[name]


def first_preset(option: str, takes: Callable[[NetworkSettings], bool]) -> str:
    """That `takes` a command's `option`."""
    for name, config in PRESETS.items():
        if takes(config.network):
            return name
    raise UsageError(f"{option}: no preset takes it")
