"""Reads videos in a child process, so that one bad file cannot end or stall a long run."""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import RLock, Semaphore, Thread
from typing import IO, Any, Self, cast

from clipsay.errors import ClipsayError, VideoError
from clipsay.video.footage import Excerpt, Excerpts, Footage, Sampling
from clipsay.video.worker import Request, Signal

# Not multiprocessing, which runs the caller's script again in the child.
_BOOT = "import sys; sys.path[:] = sys.argv[1:]; from clipsay.video.worker import serve; serve()"
_READ_AHEAD = 2  # shots decoded before the caller asks for them


class Decoder:
    """The methods of a `Reader`, from any thread. Calls that overlap get a child each."""

    def __init__(self, patience: float = 30.0) -> None:
        """`patience`: seconds in which nothing is read or decoded, after which a file has hung."""
        self._patience = patience
        # By process: a fork inherits its parent's pipes and locks, but not the threads behind them.
        self._pools: dict[int, _Pool] = {}

    def __enter__(self) -> Self:
        self._pool.release(self._pool.acquire(), reusable=True)  # it starts while the caller does
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends every child. A call that is under way raises VideoError."""
        self._pool.close()

    def duration(self, path: str | Path) -> float:
        [seconds] = self._ask(Request("duration", str(path), ()))
        return cast(float, seconds)

    def sample(
        self,
        path: str | Path,
        samplings: Sequence[Sampling],
        start: float | None = None,
        end: float | None = None,
    ) -> Footage:
        [footage] = self._ask(Request("sample", str(path), (list(samplings), start, end)))
        return cast(Footage, footage)

    def shots(
        self,
        path: str | Path,
        samplings: Sequence[Sampling],
        start: float | None = None,
        end: float | None = None,
    ) -> Iterator[Footage]:
        return self._ask(Request("shots", str(path), (list(samplings), start, end)))

    def excerpts(
        self,
        path: str | Path,
        shortest: float,
        longest: float,
        start: float | None = None,
        end: float | None = None,
    ) -> Excerpts:
        [found] = self._ask(Request("excerpts", str(path), (shortest, longest, start, end)))
        return cast(Excerpts, found)

    def write_excerpts(
        self, path: str | Path, jobs: Sequence[tuple[Excerpt, Path]]
    ) -> Iterator[Path]:
        return self._ask(Request("write_excerpts", str(path), (list(jobs),)))

    @property
    def _pool(self) -> "_Pool":
        return self._pools.setdefault(os.getpid(), _Pool())

    def _ask(self, request: Request) -> Iterator[Any]:
        pool = self._pool
        child, reusable = pool.acquire(), False
        try:
            child.send(request)
            while (reply := child.receive(request.path, self._patience)) is not Signal.DONE:
                if isinstance(reply, ClipsayError):
                    reusable = True
                    raise reply
                yield reply
            reusable = True
        finally:
            if pool is self._pool:
                pool.release(child, reusable)


class _Pool:
    """The children of one process."""

    def __init__(self) -> None:
        self._lock = RLock()  # the collector may finish an abandoned `shots` at any point
        self._idle: list[_Child] = []
        self._busy: set[_Child] = set()

    def acquire(self) -> "_Child":
        with self._lock:
            self._idle = [child for child in self._idle if child.is_alive()]
            child = self._idle.pop() if self._idle else _Child()
            self._busy.add(child)
            return child

    def release(self, child: "_Child", reusable: bool) -> None:
        with self._lock:
            keep = reusable and child in self._busy
            self._busy.discard(child)
            if keep:
                self._idle.append(child)
        if not keep:
            child.kill()

    def close(self) -> None:
        with self._lock:
            children, self._idle, self._busy = [*self._idle, *self._busy], [], set()
        for child in children:
            child.kill()


class _Child:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-c", _BOOT, *map(os.path.abspath, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is the parent's to act on
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._replies: SimpleQueue[object] = SimpleQueue()
        self._room = Semaphore(_READ_AHEAD)
        Thread(target=self._listen, args=[self._process.stdout], daemon=True).start()

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def send(self, request: Request) -> None:
        with suppress(OSError, ValueError):  # if the child is gone, `receive` says so
            self._requests.write(pickle.dumps(request))
            self._requests.flush()

    def receive(self, path: str, patience: float) -> object:
        reply: object = Signal.PROGRESS
        while reply is Signal.PROGRESS:
            reply = self._next_reply(path, patience)
        if reply is Signal.GONE:
            raise VideoError(f"{path}: the decoder crashed (status {self.kill()})")
        if not isinstance(reply, Signal):
            self._room.release()
        return reply

    def kill(self) -> int | None:
        self._process.kill()
        self._room.release(_READ_AHEAD)  # so that the listener reads on to the end of the pipe
        with suppress(OSError):
            self._requests.close()
        with suppress(subprocess.TimeoutExpired):  # a read from a dead mount outlives any signal
            self._process.wait(timeout=1)
        return self._process.returncode

    def _next_reply(self, path: str, patience: float) -> object:
        # In slices, so that time spent suspended by Ctrl-Z uses up only one of them.
        for _ in range(10):
            with suppress(Empty):
                return self._replies.get(timeout=patience / 10)
        raise VideoError(f"{path}: the decoder hung for {patience:g} s")

    def _listen(self, pipe: IO[bytes]) -> None:
        with pipe, suppress(EOFError, pickle.UnpicklingError):
            while True:
                reply = pickle.load(pipe)
                self._replies.put(reply)
                if not isinstance(reply, Signal):
                    self._room.acquire()
        self._replies.put(Signal.GONE)
