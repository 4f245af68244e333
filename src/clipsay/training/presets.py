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


def first_preset(can: Callable[[NetworkSettings], bool]) -> str:
    return next(name for name, config in PRESETS.items() if can(config.network))
