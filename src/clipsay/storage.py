"""Where the cache lives, and how anything is written so that a reader never meets half of it."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from clipsay.errors import ClipsayError


def cache_dir() -> Path:
    """The folder of everything that clipsay can rebuild; `CLIPSAY_CACHE` moves it."""
    return Path(os.environ.get("CLIPSAY_CACHE") or user_cache_path("clipsay"))


def cache_key(*parts: str) -> str:
    """A short name for a cache entry that depends on exactly these parts."""
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:24]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yields a path to make a file or folder at, which becomes `target` only if all went well."""
    draft = target.with_name(f".{uuid.uuid4().hex[:12]}.{target.name}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        draft.replace(target)
    except OSError as error:
        raise ClipsayError(f"{target}: cannot write: {error.strerror or error}") from error
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        elif draft.exists():
            draft.unlink()
