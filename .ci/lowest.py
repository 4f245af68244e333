"""Prints each dependency pinned to the lowest version that pyproject.toml allows."""

import re
import tomllib
from pathlib import Path

# An older torch for Linux comes only with 3 GB of CUDA.
LEFT_AS_LOCKED = {"torch"}

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in [*project["dependencies"], *extras["meteor"], *extras["ray"], *extras["serve"]]:
    bound = re.match(r"([\w\[\]-]+)[>=]=([\d.]+)(?:,[^;]*)?(;.*)?$", requirement)
    if bound is None:
        raise SystemExit(f"pyproject.toml: {requirement} has no lower bound")
    name, lowest, marker = bound.groups("")
    if name not in LEFT_AS_LOCKED:
        print(f"{name}=={lowest}{marker}")
