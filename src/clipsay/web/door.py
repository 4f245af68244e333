"""Turns a request away before its body is stored: foreign, too large, stalled, or one too many."""

import asyncio
from contextlib import suppress
from http import HTTPStatus
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from clipsay.web.limits import Limits

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_LINGER = 10  # Seconds.


def error_response(error: HTTPException) -> JSONResponse:
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)


class Door:
    def __init__(self, app: ASGIApp, limits: Limits) -> None:
        self._app, self._limits = app, limits
        self._names = {*_LOOPBACK, *map(str.lower, limits.hosts)}
        self._inside = 0  # Only the event loop's thread counts, so there is no lock.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        uploads = scope["method"] == "POST"
        try:
            self._admit(Headers(scope=scope), uploads)
        except HTTPException as refusal:
            return await _refuse(refusal, receive, send)
        self._inside += uploads
        try:
            return await self._app(scope, self._metered(receive), send)
        finally:
            self._inside -= uploads

    def _admit(self, headers: Headers, uploads: bool) -> None:
        host = headers.get("host", "").lower()
        if not self._answers_to(host):
            cause = f"this server does not answer to {host!r}; start it with --allow-host NAME"
            raise HTTPException(HTTPStatus.FORBIDDEN, cause)
        if headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            raise HTTPException(HTTPStatus.FORBIDDEN, "requests from other sites are refused")
        self._check_size(int(headers.get("content-length", 0)))
        if uploads and self._inside >= self._limits.queue:
            cause = f"the queue is full, at {self._limits.queue}; try again shortly"
            raise HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, cause, {"Retry-After": "1"})

    def _answers_to(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or (self._limits.any_address and bool(ip_address(name)))
        except ValueError:
            return False

    def _check_size(self, size: int) -> None:
        if size > self._limits.megabytes * 10**6:
            limit = f"{self._limits.megabytes:,} MB"
            raise HTTPException(413, f"the upload is over the limit of {limit} (--max-upload)")

    def _metered(self, receive: Receive) -> Receive:
        """A chunked body states no length, and a stalled one would keep its place for ever."""
        size, arriving = 0, True

        async def metered() -> Message:
            nonlocal size, arriving
            try:
                async with asyncio.timeout(self._limits.patience if arriving else None):
                    message = await receive()
            except TimeoutError:
                cause = f"the upload sent nothing for {self._limits.patience:g} s"
                raise HTTPException(HTTPStatus.REQUEST_TIMEOUT, cause) from None
            size, arriving = size + len(message.get("body", b"")), message.get("more_body", False)
            self._check_size(size)
            return message

        return metered


async def _refuse(refusal: HTTPException, receive: Receive, send: Send) -> None:
    """Answers at once, then discards the body: closing on a sender would hide the answer."""
    answer = error_response(refusal)
    start = {"status": answer.status_code, "headers": answer.raw_headers}
    await send({"type": "http.response.start", **start})
    await send({"type": "http.response.body", "body": answer.body, "more_body": True})
    with suppress(TimeoutError):
        async with asyncio.timeout(_LINGER):
            while (await receive()).get("more_body"):
                pass
    await send({"type": "http.response.body"})
