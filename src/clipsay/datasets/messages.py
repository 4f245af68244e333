"""How a fault names its place, and many clips at once, in one line."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from clipsay.errors import DatasetError


def quote(value: object, width: int = 80) -> str:
    """A user's value on one short line, with control characters escaped."""
    text = repr(value)
    return text if len(text) <= width else f"{text[: width // 2]}...{text[-width // 2 :]}"


def first_few(names: Collection[str], shown: int = 3) -> str:
    more = f" and {len(names) - shown} more" if len(names) > shown else ""
    return ", ".join(map(quote, islice(names, shown))) + more


def counted(names: Collection[str], noun: str, fault: str) -> str:
    """For example `5 clips with no prediction ('a', 'b', 'c' and 2 more)`."""
    return f"{len(names)} {noun}{'' if len(names) == 1 else 's'} {fault} ({first_few(names)})"


@contextmanager
def opened(path: Path) -> Iterator[str]:
    """Yields a file's text, and puts the file's name on any fault found meanwhile."""
    try:
        yield path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise DatasetError(f"{path}: cannot read: {error.strerror or error}") from error
    except UnicodeDecodeError as error:
        raise DatasetError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except DatasetError as error:
        raise DatasetError(f"{path}: {error}") from error
