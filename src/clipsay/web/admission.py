"""Turns away a request that is foreign, too large, stalled, or one too many."""

import asyncio
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from http import HTTPStatus
from ipaddress import ip_address
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from clipsay.web.limits import Limits
from clipsay.web.uploads import storing

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_LINGER = 10  # Seconds.
_MOST_JSON = 64  # Megabytes.


def error_response(error: HTTPException) -> JSONResponse:
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)


class RequestLimits:
    """An upload that it admits gets a private folder, `request.state.folder`, until its answer."""

    def __init__(self, app: ASGIApp, limits: Limits, json_routes: tuple[str, ...]) -> None:
        """`json_routes` take no video, so they need no place in the queue."""
        self._app, self._limits, self._json_routes = app, limits, json_routes
        self._names = {*_LOOPBACK, *map(str.lower, limits.hosts)}
        self._uploads = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, is_json = Headers(scope=scope), scope["path"].endswith(self._json_routes)
        megabytes = min(self._limits.megabytes, _MOST_JSON) if is_json else self._limits.megabytes
        body = _Body(receive, megabytes, self._limits.patience)
        place, has_begun = ExitStack(), False
        try:
            self._refuse_foreign(headers)
            body.check_size(int(headers.get("content-length", 0)))
            if scope["method"] == "POST" and not is_json:
                scope.setdefault("state", {})["folder"] = place.enter_context(self._place())
        except HTTPException as refusal:
            return await _refuse(refusal, receive, send)

        async def answer(message: Message) -> None:
            nonlocal has_begun
            has_begun = True
            if message["type"] == "http.response.body" and not message.get("more_body"):
                place.close()  # Now, or the client's next request could find the queue full.
            await send(message)

        with place:
            try:
                await self._app(scope, body.receive, answer)
            except asyncio.CancelledError:  # Ctrl-C, which would give a 500 and a traceback.
                if has_begun:
                    return await answer({"type": "http.response.body"})
                stopping = HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, "the server is stopping")
                await error_response(stopping)(scope, receive, answer)

    @contextmanager
    def _place(self) -> Iterator[Path]:
        if self._uploads >= self._limits.queue:
            cause = f"the queue is full, at {self._limits.queue}; try again shortly"
            raise HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, cause, {"Retry-After": "1"})
        with storing():
            scratch = TemporaryDirectory(prefix="clipsay-")
        with scratch as folder:
            self._uploads += 1
            try:
                yield Path(folder)
            finally:
                self._uploads -= 1

    def _refuse_foreign(self, headers: Headers) -> None:
        host = headers.get("host", "").lower()
        if not self._answers_to(host):
            cause = f"this server does not answer to {host!r}; start it with --allow-host NAME"
            raise HTTPException(HTTPStatus.FORBIDDEN, cause)
        if headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            raise HTTPException(HTTPStatus.FORBIDDEN, "requests from other sites are refused")

    def _answers_to(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or (self._limits.any_address and bool(ip_address(name)))
        except ValueError:
            return False


class _Body:
    """Watches a body arrive. What it raises is the request's answer."""

    def __init__(self, receive: Receive, megabytes: int, patience: float) -> None:
        self._receive, self._megabytes, self._patience = receive, megabytes, patience
        self._size, self._arriving = 0, True

    async def receive(self) -> Message:
        if not self._arriving:
            return await self._receive()
        try:
            async with asyncio.timeout(self._patience):
                message = await self._receive()
        except TimeoutError:
            cause = f"the upload sent nothing for {self._patience:g} s"
            raise HTTPException(HTTPStatus.REQUEST_TIMEOUT, cause) from None
        self._size += len(message.get("body", b""))
        self._arriving = message.get("more_body", False)
        self.check_size(self._size)  # A chunked body has stated none.
        return message

    def check_size(self, size: int) -> None:
        if size > self._megabytes * 10**6:
            cause = f"the upload is over the limit of {self._megabytes:,} MB (--max-upload)"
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
