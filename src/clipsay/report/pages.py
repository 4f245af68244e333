"""Templates to a page that needs no other file, and runs no script but its own."""

import base64
import hashlib
from collections.abc import Sequence

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

import clipsay
from clipsay.outputs.verdicts import DOUBTFUL_BELOW

_TEMPLATES = Environment(
    loader=ChoiceLoader([PackageLoader("clipsay.report"), PackageLoader("clipsay.web")]),
    autoescape=True,
    extensions=["jinja2.ext.do"],
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(version=clipsay.__version__, doubtful_below=DOUBTFUL_BELOW, zip=zip)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def render(template: str, scripts: Sequence[str] = (), **values: object) -> str:
    """`scripts` are joined into one module."""
    script = "\n".join(_TEMPLATES.get_template(name).render() for name in scripts)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return _TEMPLATES.get_template(template).render(script=script, script_digest=digest, **values)
