"""Joining a Ray cluster, or starting a private one that speaks to nothing outside this machine."""

import logging
import os
import secrets
import socket
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from unittest.mock import patch
from urllib.parse import urlsplit

from clipsay.errors import ClipsayError, UsageError

_NO_STATISTICS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_DATA_USAGE_DISABLED": "1",
    "ORT_DISABLE_TELEMETRY": "1",
}
# Despite its name, this holds on Linux too. Without it, Ray listens on every interface.
_LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


@contextmanager
def connected(address: str) -> Iterator[None]:
    """`address` is "local", "auto" or HOST:PORT. A connection that the caller made is kept."""
    if not find_spec("ray"):
        raise UsageError("--ray needs Ray: pip install 'clipsay[ray]'")
    settings = _NO_STATISTICS | {"RAY_BACKEND_LOG_LEVEL": "fatal"}
    if address == "local":
        # Whoever can reach a cluster can run code on it, and a machine may have other users.
        settings |= _LOOPBACK_ONLY | {"RAY_AUTH_MODE": "token"}
        settings["RAY_AUTH_TOKEN"] = secrets.token_hex()
    with patch.dict(os.environ, settings), warnings.catch_warnings():
        import ray

        warnings.simplefilter("ignore", ray.util.annotations.RayDeprecationWarning)
        if ray.is_initialized():
            yield
            return
        try:
            _start() if address == "local" else _join(address)
            yield
        finally:
            ray.shutdown()


def _start() -> None:
    import ray
    from ray._private import node, ray_constants

    # Even with the dashboard and statistics off, Ray's API server asks the metadata addresses of
    # three clouds where it is. No option stops that, and Ray Data needs no such server.
    # Counting TPUs can lead to one of those addresses too.
    with (
        patch.object(node.Node, "start_api_server"),
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),  # If Ray was imported earlier.
    ):
        ray.init(
            "local",
            include_dashboard=False,
            resources={"TPU": 0},
            object_store_memory=256 * 2**20,  # It holds paths and results, never frames.
            logging_level=logging.ERROR,
            log_to_driver=False,
        )


def _join(address: str) -> None:
    import ray

    try:
        if address != "auto":  # Ray itself goes on trying for minutes.
            place = urlsplit(f"//{address}")
            if "://" in address or place.port is None:
                raise UsageError(f"--ray {address}: expected HOST:PORT, 'auto' or 'local'")
            socket.create_connection((place.hostname, place.port), timeout=10).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise ClipsayError(f"{address}: cannot join a Ray cluster: {cause}") from error
