"""`clipsay serve`."""

from functools import partial
from importlib.util import find_spec
from typing import Annotated

import typer

from clipsay.cli import options
from clipsay.errors import UsageError
from clipsay.web.limits import Limits


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. There is no login.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Another name that it answers to.")
    ] = None,
    max_upload: Annotated[
        int, typer.Option(min=1, metavar="MB", help="The largest request.")
    ] = Limits.megabytes,
    queue: Annotated[
        int, typer.Option(min=1, metavar="N", help="Uploads held at once; more get 503.")
    ] = Limits.queue,
    model: options.ModelOption = None,
    device: options.DeviceOption = "cpu",
    precision: options.PrecisionOption = None,
) -> None:
    """Caption and check videos on a web page, and over HTTP."""
    if not all(map(find_spec, ["fastapi", "python_multipart", "uvicorn"])):
        raise UsageError("serve needs its extra: in clipsay's checkout, pip install '.[serve]'")

    from clipsay.pipeline.model import load_model
    from clipsay.web.serving import run_server

    load = partial(load_model, model, device=device, precision=precision, cache=False)
    run_server(load, host, port, Limits(max_upload, queue, hosts=tuple(allow_host or ())))
