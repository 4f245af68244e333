"""A page that can be shared: it needs no other file, runs no script but its own, and does not say
where its user's files live.
"""

import base64
import hashlib
import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

import clipsay
from clipsay.outputs.verdicts import DOUBTFUL_BELOW


def render(template: str, scripts: Sequence[str] = (), *packages: str, **values: object) -> str:
    """`scripts` are joined into one module. `packages` have templates besides the report's."""
    templates = _templates(*packages)
    script = "\n".join(templates.get_template(name).render() for name in scripts)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return templates.get_template(template).render(script=script, script_digest=digest, **values)


def without_roots(*groups: Iterable[str]) -> Callable[[str], str]:
    """Takes the home folder out of a text, and the one that each group's absolute paths share."""
    roots = {os.path.expanduser("~")}  # noqa: PTH111
    for names in groups:
        if folders := {Path(name).parent for name in names if Path(name).is_absolute()}:
            roots.add(os.path.commonpath(folders))
    longest_first = "|".join(map(re.escape, sorted(roots, key=len, reverse=True)))
    root = re.compile(rf"(?<![^\s'\"])(?:{longest_first})[/\\]")
    return lambda text: root.sub("", text)


@cache
def _templates(*packages: str) -> Environment:
    templates = Environment(
        loader=ChoiceLoader(list(map(PackageLoader, ["clipsay.report", *packages]))),
        autoescape=True,
        extensions=["jinja2.ext.do"],
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(version=clipsay.__version__, doubtful_below=DOUBTFUL_BELOW, zip=zip)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates
