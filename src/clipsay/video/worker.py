"""The child process behind a Decoder. Both ends are ours, so they speak in pickles."""

import gc
import os
import pickle
import signal
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any, BinaryIO, Literal

from clipsay.errors import ClipsayError, VideoError
from clipsay.video.reading import Reader

_BEAT = 0.1  # seconds between signs of progress


@dataclass(frozen=True)
class Request:
    method: Literal["duration", "sample", "shots", "excerpts", "write_excerpts"]
    path: str
    arguments: tuple[Any, ...]
    folder: Path = field(default_factory=Path.cwd)  # the caller may have moved since the start


class Signal(Enum):
    PROGRESS = auto()
    DONE = auto()
    GONE = auto()


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    replies = _Replies(os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)  # whatever a codec prints must stay out of the replies
    # On Windows, loading a library hangs for as long as a thread is reading standard input.
    pipe = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    import_module("clipsay.video.sampling")  # while the parent is still loading its model
    requests: SimpleQueue[Request] = SimpleQueue()
    Thread(target=_listen, args=[pipe, requests], daemon=True).start()
    gc.freeze()
    while True:
        _answer(requests.get(), replies)
        gc.collect()  # PyAV's streams are cycles, each holding a decoder's frames


def _listen(pipe: BinaryIO, requests: SimpleQueue[Request]) -> None:
    """Runs beside the decoder, so that even a hung one ends when its parent does."""
    try:
        while True:
            requests.put(pickle.load(pipe))
    finally:
        os._exit(0)


class _Replies:
    def __init__(self, pipe: BinaryIO) -> None:
        self._pipe = pipe
        self._sent_at = 0.0

    def send(self, reply: object) -> None:
        try:
            pickle.dump(reply, self._pipe, pickle.HIGHEST_PROTOCOL)
            self._pipe.flush()
        except OSError:
            os._exit(0)
        self._sent_at = time.monotonic()

    def beat(self) -> None:
        if time.monotonic() - self._sent_at > _BEAT:
            self.send(Signal.PROGRESS)


def _answer(request: Request, replies: _Replies) -> None:
    try:
        os.chdir(request.folder)
        result = getattr(Reader(replies.beat), request.method)(request.path, *request.arguments)
        for reply in result if isinstance(result, Iterator) else [result]:
            replies.send(reply)
    except ClipsayError as error:
        replies.send(error)
    except Exception as error:
        replies.send(VideoError(f"{request.path}: the decoder failed: {error!r}"))
    else:
        replies.send(Signal.DONE)
