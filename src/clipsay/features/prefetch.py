"""Running an iterator a little ahead of whoever reads it."""

from collections.abc import Generator
from contextlib import closing
from queue import SimpleQueue
from threading import Event, Semaphore, Thread
from typing import TypeVar

Item = TypeVar("Item")


def prefetch(items: Generator[Item, None, None], depth: int) -> Generator[Item, None, None]:
    """The same items and errors, of which a thread keeps up to `depth` ready."""
    ready: SimpleQueue[list[Item] | Exception] = SimpleQueue()  # Items may be exceptions too.
    room, abandoned = Semaphore(depth), Event()

    def produce() -> None:
        try:
            with closing(items):
                while room.acquire() and not abandoned.is_set():
                    ready.put([next(items)])
        except Exception as error:
            ready.put(error)

    # A daemon, not an executor: at Ctrl-C nothing may wait for a file that is slow to read.
    Thread(target=produce, daemon=True).start()
    try:
        while not isinstance(outcome := ready.get(), StopIteration):
            if isinstance(outcome, Exception):
                raise outcome
            room.release()
            yield outcome.pop()
    finally:
        abandoned.set()
        room.release()
