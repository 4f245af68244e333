"""Joining a Ray cluster, or starting a private one that speaks to nothing outside this machine."""

import logging
import os
import secrets
import socket
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from clipsay.errors import ClipsayError, UsageError, first_line
from clipsay.progress import notice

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
        raise UsageError("--ray needs Ray: in clipsay's checkout, pip install '.[ray]'")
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
            # Ray prints a cluster's troubles to standard output, where the results are.
            with patch.object(ray._private.worker, "print_to_stdstream", _pass_on):
                with _muted():
                    _start() if address == "local" else _join(address)
                yield
        finally:
            ray.shutdown()


def _pass_on(message: dict[str, Any], ignore_prefix: bool) -> None:
    for text in message["lines"]:
        notice(f"clipsay: Ray: {first_line(text)}")


@contextmanager
def _muted() -> Iterator[None]:
    """Ray's native code announces its log level on standard error."""
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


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
        try:
            ray.init(
                "local",
                include_dashboard=False,
                resources={"TPU": 0},
                object_store_memory=256 * 2**20,  # It holds paths and results, never frames.
                logging_level=logging.ERROR,
                log_to_driver=False,
            )
        except Exception as error:  # Ray raises the base class when its node is slow to start.
            raise ClipsayError(f"cannot start Ray: {first_line(error)}") from error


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
        raise ClipsayError(f"{address}: cannot join a Ray cluster: {first_line(error)}") from error
