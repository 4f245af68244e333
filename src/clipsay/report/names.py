"""Paths as a report shows them. It is made to be shared, so it does not say where files live."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path


def without_roots(*groups: Iterable[str]) -> Callable[[str], str]:
    """Takes the home folder out of a text, and the one that each group's absolute paths share."""
    roots = {os.path.expanduser("~")}  # noqa: PTH111
    for names in groups:
        if folders := {Path(name).parent for name in names if Path(name).is_absolute()}:
            roots.add(os.path.commonpath(folders))
    longest_first = "|".join(map(re.escape, sorted(roots, key=len, reverse=True)))
    root = re.compile(rf"(?<![^\s'\"])(?:{longest_first})[/\\]")
    return lambda text: root.sub("", text)
