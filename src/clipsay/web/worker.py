"""Runs one job at a time, each on its request's upload."""

import asyncio
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from pathlib import Path
from threading import Event
from typing import TypeVar

from fastapi import Request

Item = TypeVar("Item")
Job = Callable[[Path], Iterable[Item]]


class Worker:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)  # One video already keeps every core busy.

    async def run(self, request: Request, job: Job[Item]) -> list[Item]:
        """If the client leaves, the job is skipped, or stopped at its next item."""
        gone = Event()
        leaving = asyncio.ensure_future(request.receive())  # After the body, only that can come.
        leaving.add_done_callback(lambda _: gone.set())
        try:
            work = self._thread.submit(_work, job, request.state.upload, gone)
            return await asyncio.wrap_future(work)
        finally:
            leaving.cancel()

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)


def _work(job: Job[Item], upload: Path, gone: Event) -> list[Item]:
    return [] if gone.is_set() else list(takewhile(lambda _: not gone.is_set(), job(upload)))
