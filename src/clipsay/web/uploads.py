"""Streams a form's file straight to the private, named file that the decoder will read.

Starlette's parser would spool it to an unnamed one, which would then have to be copied.
"""

from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import aclosing, contextmanager
from http import HTTPStatus
from io import BytesIO
from pathlib import Path
from typing import Any

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.datastructures import FormData, UploadFile

from clipsay.datasets.names import is_video_name

_MOST_FIELDS, _LONGEST_FIELD = 1000, 2**20  # Starlette's own limits.


class UploadRoute(APIRoute):
    """Its handler finds the uploaded file's path at `request.state.upload`."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_upload(request: Request) -> Response:
            return await handle(_UploadRequest(request.scope, request.receive))

        return handle_upload


@contextmanager
def storing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"cannot store the upload: {error.strerror}"
        raise HTTPException(HTTPStatus.INSUFFICIENT_STORAGE, cause) from error


class _UploadRequest(Request):
    def form(self, **limits: Any) -> Awaitable[FormData]:  # type: ignore[override]
        kind, options = parse_options_header(self.headers.get("content-type"))
        if kind.lower() == b"multipart/form-data":
            return self._parse(options.get(b"boundary"))
        return super().form(**limits)

    async def _parse(self, boundary: bytes | None) -> FormData:
        if not boundary:
            raise _malformed("Missing boundary in multipart.")
        form = _Form(self.state.folder)
        try:
            parser = form.parser(boundary)
            async with aclosing(self.stream()) as chunks:
                async for chunk in chunks:
                    parser.write(chunk)
        except FormParserError as error:
            raise _malformed("Invalid multipart data.") from error
        if not form.is_whole:
            raise _malformed("the upload was cut off before its end")
        self.state.upload = form.upload
        return FormData(form.fields)


class _Form:
    """Gathers what python-multipart's parser finds, a piece at a time."""

    def __init__(self, folder: Path) -> None:
        self.fields: list[tuple[str, str | UploadFile]] = []
        self.upload: Path | None = None
        self.is_whole = False
        self._folder = folder
        self._begin_part()

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_part_begin": self._begin_part,
                "on_header_field": lambda data, start, end: self._key.extend(data[start:end]),
                "on_header_value": lambda data, start, end: self._value.extend(data[start:end]),
                "on_header_end": self._end_header,
                "on_headers_finished": self._end_headers,
                "on_part_data": lambda data, start, end: self._add(memoryview(data)[start:end]),
                "on_part_end": self._end_part,
                "on_end": lambda: setattr(self, "is_whole", True),
            },
        )

    def _begin_part(self) -> None:
        self._key, self._value, self._text = bytearray(), bytearray(), bytearray()
        self._disposition: dict[bytes, bytes] = {}
        self._file: Path | None = None

    def _end_header(self) -> None:
        if self._key.lower() == b"content-disposition":
            self._disposition = parse_options_header(bytes(self._value))[1]
        self._key, self._value = bytearray(), bytearray()

    def _end_headers(self) -> None:
        if b"name" not in self._disposition:
            raise _malformed('The Content-Disposition header field "name" must be provided.')
        if len(self.fields) > _MOST_FIELDS:
            raise _malformed(f"Too many fields. Maximum number of fields is {_MOST_FIELDS}.")
        if b"filename" in self._disposition:
            if self.upload:
                raise _malformed("Too many files. Maximum number of files is 1.")
            # FFmpeg knows some raw streams by their extension alone.
            name = self._filename
            suffix = f".{name.rpartition('.')[2]}" if is_video_name(name) else ""
            self.upload = self._file = self._folder / f"upload{suffix}"
            self._add(memoryview(b""))

    def _add(self, chunk: memoryview) -> None:
        if self._file:  # On the event loop: the page cache takes less than a hop to a thread.
            with storing(), self._file.open("ab") as file:
                file.write(chunk)
        elif len(self._text) + len(chunk) > _LONGEST_FIELD:
            raise _malformed(f"Part exceeded maximum size of {_LONGEST_FIELD // 1024}KB.")
        else:
            self._text += chunk

    def _end_part(self) -> None:
        value = UploadFile(BytesIO(), filename=self._filename) if self._file else _text(self._text)
        self.fields.append((_text(self._disposition[b"name"]), value))

    @property
    def _filename(self) -> str:
        """Browsers and curl write a quotation mark as %22."""
        return _text(self._disposition[b"filename"]).replace("%22", '"')


def _text(data: bytes | bytearray) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("latin-1")


def _malformed(cause: str) -> HTTPException:
    return HTTPException(HTTPStatus.BAD_REQUEST, cause)
