"""Turns away a request that is foreign, too large, stalled, cut off, or one too many."""

import asyncio
from contextlib import suppress
from http import HTTPStatus
from ipaddress import ip_address
from urllib.parse import urlsplit

from python_multipart.multipart import parse_options_header
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from clipsay.web.limits import Limits

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_LINGER = 10  # Seconds.
_TAIL = 1024  # Bytes, in which a whole form has its closing boundary.


def error_response(error: HTTPException) -> JSONResponse:
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)


class Door:
    def __init__(self, app: ASGIApp, limits: Limits) -> None:
        self._app, self._limits = app, limits
        self._names = {*_LOOPBACK, *map(str.lower, limits.hosts)}
        self._inside: set[_Upload] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, uploads = Headers(scope=scope), scope["method"] == "POST"
        try:
            self._admit(headers, uploads)
        except HTTPException as refusal:
            return await _refuse(refusal, receive, send)
        if not uploads:
            return await self._app(scope, receive, send)

        async def answer(message: Message) -> None:
            self._inside.discard(upload)  # Now, or the client's next request could find it full.
            await send(message)

        self._inside.add(upload := _Upload(receive, headers, self._limits))
        try:
            return await self._app(scope, upload.receive, answer)
        except asyncio.CancelledError:  # Ctrl-C, which would give a 500 and a traceback.
            if upload not in self._inside:
                raise
            stopping = HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, "the server is stopping")
            return await error_response(stopping)(scope, receive, send)
        finally:
            self._inside.discard(upload)

    def _admit(self, headers: Headers, uploads: bool) -> None:
        host = headers.get("host", "").lower()
        if not self._answers_to(host):
            cause = f"this server does not answer to {host!r}; start it with --allow-host NAME"
            raise HTTPException(HTTPStatus.FORBIDDEN, cause)
        if headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            raise HTTPException(HTTPStatus.FORBIDDEN, "requests from other sites are refused")
        _check_size(int(headers.get("content-length", 0)), self._limits)
        if uploads and len(self._inside) >= self._limits.queue:
            cause = f"the queue is full, at {self._limits.queue}; try again shortly"
            raise HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, cause, {"Retry-After": "1"})

    def _answers_to(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or (self._limits.any_address and bool(ip_address(name)))
        except ValueError:
            return False


class _Upload:
    """Watches a body arrive. What it raises is the request's answer."""

    def __init__(self, receive: Receive, headers: Headers, limits: Limits) -> None:
        self._receive, self._limits = receive, limits
        self._boundary = parse_options_header(headers.get("content-type"))[1].get(b"boundary")
        self._size, self._tail, self._arriving = 0, b"", True

    async def receive(self) -> Message:
        if not self._arriving:
            return await self._receive()
        try:
            async with asyncio.timeout(self._limits.patience):
                message = await self._receive()
        except TimeoutError:
            cause = f"the upload sent nothing for {self._limits.patience:g} s"
            raise HTTPException(HTTPStatus.REQUEST_TIMEOUT, cause) from None
        chunk, self._arriving = message.get("body", b""), message.get("more_body", False)
        self._size, self._tail = self._size + len(chunk), (self._tail + chunk[-_TAIL:])[-_TAIL:]
        _check_size(self._size, self._limits)  # A chunked body has stated none.
        # The parser would drop the unfinished field without a word.
        if self._boundary and not self._arriving and b"--%s--" % self._boundary not in self._tail:
            raise HTTPException(HTTPStatus.BAD_REQUEST, "the upload was cut off before its end")
        return message


def _check_size(size: int, limits: Limits) -> None:
    if size > limits.megabytes * 10**6:
        cause = f"the upload is over the limit of {limits.megabytes:,} MB (--max-upload)"
        raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, cause)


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
