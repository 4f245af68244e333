"""Progress and notices, on standard error."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def notice(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def track(items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    """Yields `items`, under a bar with the time left when a person is watching."""
    if total < 2 or not sys.stderr.isatty():
        yield from items
        return

    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        # Results bound for a pipe must not be drawn above the bar instead.
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        yield from bar.track(items, total, description=description)
