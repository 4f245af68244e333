"""Streams a form's file straight to the private, named file that the decoder will read.

Starlette would spool it to an unnamed one, with a hop to a thread for each chunk, and that file
would then have to be copied.
"""

from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import aclosing, contextmanager
from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute
from starlette.datastructures import FormData
from starlette.formparsers import MultiPartException, MultiPartParser

from clipsay.datasets.names import is_video_name


class UploadRoute(APIRoute):
    """Its handler finds the upload at `request.state.upload`, for as long as it runs."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_upload(request: Request) -> Response:
            with _storing():
                scratch = TemporaryDirectory(prefix="clipsay-")
            with scratch as folder:
                return await handle(_Upload(request, Path(folder)))

        return handle_upload if self.body_field else handle


class _Upload(Request):
    def __init__(self, request: Request, folder: Path) -> None:
        super().__init__(request.scope, request.receive)
        self.folder = folder

    def form(self, **limits: Any) -> Awaitable[FormData]:  # type: ignore[override]
        if self.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            return self._parse()
        return super().form(**limits)

    async def _parse(self) -> FormData:
        try:
            async with aclosing(self.stream()) as chunks:
                return await _Parser(self, chunks).parse()
        except MultiPartException as error:
            raise HTTPException(HTTPStatus.BAD_REQUEST, error.message) from error


class _Parser(MultiPartParser):
    def __init__(self, request: _Upload, chunks: Any) -> None:
        super().__init__(request.headers, chunks, max_files=1)
        self._folder, self._state = request.folder, request.state

    def on_headers_finished(self) -> None:
        super().on_headers_finished()
        if upload := self._current_part.file:
            # FFmpeg knows some raw streams by their extension alone.
            name = upload.filename or ""
            suffix = f".{name.rpartition('.')[2]}" if is_video_name(name) else ""
            self._state.upload = self._folder / f"upload{suffix}"
            self._append(b"")

    def on_part_data(self, data: bytes, start: int, end: int) -> None:
        if self._current_part.file:
            self._append(memoryview(data)[start:end])
        else:
            super().on_part_data(data, start, end)

    def _append(self, chunk: bytes | memoryview) -> None:
        """On the event loop: a write to the page cache takes less than a hop to a thread."""
        with _storing(), self._state.upload.open("ab") as file:
            file.write(chunk)


@contextmanager
def _storing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"cannot store the upload: {error.strerror}"
        raise HTTPException(HTTPStatus.INSUFFICIENT_STORAGE, cause) from error
