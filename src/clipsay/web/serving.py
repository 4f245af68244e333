"""Listens, loads the model, and serves until it is stopped."""

import asyncio
import socket
from collections.abc import Callable
from dataclasses import replace
from ipaddress import ip_address

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from clipsay.errors import ClipsayError
from clipsay.pipeline.model import Model
from clipsay.progress import notice
from clipsay.web.app import create_app
from clipsay.web.limits import Limits

_GRACE = 3  # Seconds that requests get to finish after Ctrl-C.
_READ = 2**21  # Bytes.


class _LargeReads(H11Protocol):
    """With asyncio's own 256 KB at a time, half of an upload's cost is turns of the event loop."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        transport.max_size = _READ  # type: ignore[attr-defined]
        super().connection_made(transport)


def run_server(load: Callable[[], Model], host: str, port: int, limits: Limits) -> None:
    """The port is taken first, so that a busy one is reported before a download, not after."""
    with _listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        public = not ip_address(address).is_loopback
        app = create_app(load(), replace(limits, hosts=(*limits.hosts, host), any_address=public))
        if public:
            notice(f"Anyone who can reach port {port} can use this server: it has no login.")
        notice(f"Serving on http://{f'[{host}]' if ':' in host else host}:{port} (Ctrl-C stops it)")
        config = uvicorn.Config(
            app,
            loop="asyncio",
            http=_LargeReads,
            log_level="warning",
            timeout_graceful_shutdown=_GRACE,
        )
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    if not host:  # As from an unset variable. To a socket, it means every address.
        raise ClipsayError("--host: is empty")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise ClipsayError(f"{host}:{port}: cannot listen: {cause}") from error
    # asyncio skips this for a socket made as above, and each answer would wait 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
