"""Runs one job at a time, each on an upload that is a named file only for as long as that takes."""

import asyncio
import shutil
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import TypeVar

from fastapi import HTTPException, Request, UploadFile

from clipsay.datasets.names import is_video_name

Item = TypeVar("Item")
Job = Callable[[Path], Iterable[Item]]


class Worker:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)  # One video already keeps every core busy.

    async def run(self, request: Request, video: UploadFile, job: Job[Item]) -> list[Item]:
        """If the client leaves, the job is skipped, or stopped at its next item."""
        gone = Event()
        leaving = asyncio.ensure_future(request.receive())  # After the body, only that can come.
        leaving.add_done_callback(lambda _: gone.set())
        try:
            return await asyncio.wrap_future(self._thread.submit(_work, video, job, gone))
        finally:
            leaving.cancel()

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)


def _work(video: UploadFile, job: Job[Item], gone: Event) -> list[Item]:
    if gone.is_set():
        return []
    name = video.filename or ""
    with TemporaryDirectory(prefix="clipsay-") as folder:
        # FFmpeg knows some raw streams by their extension alone.
        path = Path(
            folder, f"upload.{name.rpartition('.')[2]}" if is_video_name(name) else "upload"
        )
        try:
            with path.open("wb") as file:
                shutil.copyfileobj(video.file, file, 2**20)
        except OSError as error:
            cause = f"cannot store the upload: {error.strerror}"
            raise HTTPException(HTTPStatus.INSUFFICIENT_STORAGE, cause) from error
        return list(takewhile(lambda _: not gone.is_set(), job(path)))
