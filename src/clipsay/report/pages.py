"""Templates to a page that needs no other file, and runs no script but its own."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

import clipsay
from clipsay.outputs.verdicts import DOUBTFUL_BELOW


def render(template: str, scripts: Sequence[str] = (), *packages: str, **values: object) -> str:
    """`scripts` are joined into one module. `packages` have templates besides the report's."""
    templates = _templates(*packages)
    script = "\n".join(templates.get_template(name).render() for name in scripts)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return templates.get_template(template).render(script=script, script_digest=digest, **values)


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
