"""Progress and notices, on standard error."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")


def notice(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def track(items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    """Yields `items`, under a bar with the time left when a person is watching."""
    with bar(description, total) as show:
        for done, item in enumerate(items, 1):
            yield item
            show(done)


@contextmanager
def bar(description: str, total: int) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with how many items are done, fractions included."""
    if not sys.stderr.isatty():
        yield lambda done: None
        return

    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    progress = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        # Results bound for a pipe must not be drawn above the bar instead.
        redirect_stdout=sys.stdout.isatty(),
    )
    task = progress.add_task(description, total=total)

    def show(done: float) -> None:
        progress.update(task, completed=done)
        if done < total:  # So a job of one step gets no bar.
            progress.start()

    try:
        if total > 1:
            progress.start()
        yield show
    finally:
        progress.stop()
