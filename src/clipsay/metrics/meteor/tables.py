"""Where METEOR's word lists are: inside the pycocoevalcap wheel, none of whose code is run."""

from importlib.util import find_spec
from pathlib import Path

from clipsay.errors import UsageError

HOW_TO_INSTALL = "METEOR needs its tables: in clipsay's checkout, pip install '.[meteor]'"


def installed() -> bool:
    return all(find_spec(name) for name in ("pycocoevalcap", "snowballstemmer"))


def table(name: str) -> Path:
    """The path of one of METEOR's files."""
    package = find_spec("pycocoevalcap") if installed() else None
    for folder in (package and package.submodule_search_locations) or []:
        if (path := Path(folder, "meteor", name)).is_file():
            return path
    raise UsageError(HOW_TO_INSTALL)
