"""Runs the model's jobs one at a time, and stops those whose clients have left."""

import asyncio
from collections.abc import AsyncIterator, Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event, Lock
from typing import Any, TypeVar

from fastapi import Request
from starlette.requests import ClientDisconnect

Result = TypeVar("Result")
Interrupt = Callable[[], None]


class Worker:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)  # One video already keeps every core busy.
        self._lock = Lock()
        self._running: Event | None = None

    async def run(
        self, request: Request, job: Callable[[Event], Result], interrupt: Interrupt = lambda: None
    ) -> Result:
        """If the client leaves, this raises at once. A job that has begun then finds its event
        set, and `interrupt` is called to make it fail sooner.
        """
        gone = Event()
        work = asyncio.wrap_future(self._thread.submit(self._work, job, gone))
        leaving = asyncio.ensure_future(request.receive())  # After the body, only that can come.
        either: list[asyncio.Future[Any]] = [work, leaving]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if work.done():
                return work.result()
            raise ClientDisconnect
        finally:
            gone.set()
            work.cancel()
            leaving.cancel()
            with self._lock:
                if self._running is gone:
                    interrupt()

    async def each(
        self, request: Request, results: Generator[Result, None, None], interrupt: Interrupt
    ) -> AsyncIterator[Result]:
        """Each result is a job of its own, so that other requests get their turns between them."""
        try:
            while result := await self.run(request, lambda _: next(results, None), interrupt):
                yield result
        finally:
            with suppress(RuntimeError):  # The server has stopped.
                self._thread.submit(results.close)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _work(self, job: Callable[[Event], Result], gone: Event) -> Result:
        self._running = gone
        try:
            return job(gone)
        finally:
            with self._lock:  # So that an interruption meant for this job cannot hit the next.
                self._running = None
