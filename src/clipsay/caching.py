"""What every cache is made of. A cache may save time, but never change an answer or end a run."""

import math
import os
import sqlite3
import threading
import time
import weakref
import zlib
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from clipsay.errors import UsageError
from clipsay.progress import notice
from clipsay.storage import cache_dir, cache_key, file_digest

DAY = 86_400  # Seconds.

_PACKAGE = Path(__file__).parent
_KEPT_FOR = 30 * DAY
_BLOCK = 1 << 18  # Bytes, which stay in the processor's cache.
_ROW = 100  # Bytes that an entry takes besides its value.
# Faults of the disk or of other processes. Any other error means that the file itself is unusable.
_UNAVAILABLE = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_NOMEM,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_READONLY,
}
_SCHEMA = """
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, used, size, checksum, value);
    CREATE INDEX IF NOT EXISTS by_use ON entries (used, size);
"""
_SELECT = "SELECT CAST(used AS REAL), checksum, CAST(value AS BLOB) FROM entries WHERE key = ?"
_EVICT = """
    DELETE FROM entries WHERE rowid IN (
        SELECT rowid FROM (
            SELECT rowid, SUM(size) OVER (ORDER BY used DESC) AS total FROM entries WHERE used <= ?
        ) WHERE total > ?
    )
"""


def size_limit() -> float:
    """The bytes that each part of the cache may take."""
    asked = os.environ.get("CLIPSAY_CACHE_GB") or "10"
    with suppress(ValueError):
        if (gigabytes := float(asked)) >= 0:
            return gigabytes * 1e9
    raise UsageError(f"CLIPSAY_CACHE_GB={asked}: expected a number of gigabytes, such as 10")


@cache
def code_digest(*parts: str) -> str:
    """Of the code and data in these files and folders of the package."""
    files = {
        path.relative_to(_PACKAGE).as_posix(): path
        for part in parts
        for path in [_PACKAGE / part, *(_PACKAGE / part).rglob("[!.]*")]
        if path.parent.name != "__pycache__" and not path.is_dir()
    }
    return cache_key(*(name + file_digest(files[name]) for name in sorted(files)))


_reported: set[Path] = set()


def report_unusable(cause: object) -> None:
    """Once, since a cache that fails goes on failing."""
    if not has_failed():
        _reported.add(folder := cache_dir())
        notice(f"clipsay: {folder}: going on without this cache ({cause}); set CLIPSAY_CACHE")


def has_failed() -> bool:
    return cache_dir() in _reported


class SqliteCache:
    """Values by key in one file, which threads and processes share. Any entry may go missing.

    Beyond `size_limit`, those that were used longest ago are evicted.
    """

    def __init__(self, name: str, keep: bool = False) -> None:
        """`keep` is for entries that a job reads again and again, however many they are.

        They are not evicted for a month. If the cache cannot take them, a temporary file does.
        """
        self._databases = [_Database(cache_dir() / f"{name}.sqlite"), *[_Database(None)] * keep]
        self._lead = _KEPT_FOR * keep  # They are dated ahead, and eviction looks only at the past.
        self._limit, self._added = size_limit(), math.inf

    def get(self, key: str) -> bytes | None:
        for database in self._databases:
            for used, checksum, value in database.run(_SELECT, key) or ():
                if value is not None and checksum == _checksum(key, value):
                    if (used or 0) < (now := time.time() + self._lead) - DAY:
                        database.run("UPDATE entries SET used = ? WHERE key = ?", now, key)
                    return bytes(value)
        return None

    def put(self, key: str, value: bytes) -> None:
        row = key, time.time() + self._lead, len(value) + _ROW, _checksum(key, value), value
        for database in self._databases:
            if database.run("REPLACE INTO entries VALUES (?, ?, ?, ?, ?)", *row) is not None:
                self._added += len(value) + _ROW
                if self._added > self._limit / 50:
                    self._added = 0
                    self._evict(database)
                return

    def __contains__(self, key: str) -> bool:
        return self.get(key) is not None

    def _evict(self, database: "_Database") -> None:
        """Adding up the entries takes a while, and is needless while the file is small."""
        sizes = database.run("SELECT * FROM pragma_page_count(), pragma_page_size()")
        if sizes and math.prod(sizes[0]) > self._limit:
            database.run(_EVICT, time.time(), 0.9 * self._limit)


def _checksum(key: str, value: bytes) -> int:
    """SQLite notices damage to its own structures, but not to a value."""
    return zlib.crc32(value, zlib.crc32(key.encode()))


class _Database:
    """One SQLite file, or with no path a private one that vanishes when it is closed."""

    lock = threading.RLock()
    instances: ClassVar[weakref.WeakSet["_Database"]] = weakref.WeakSet()

    def __init__(self, path: Path | None) -> None:
        self._path, self._patience = path, 20.0  # Seconds to wait for another process.
        self._connection: sqlite3.Connection | None = None
        with self.lock:
            self.instances.add(self)

    def run(self, statement: str, *values: object) -> list[Any] | None:
        """Its rows, or None if it failed. A damaged file is deleted, and so starts afresh."""
        with self.lock:
            try:
                return self._connect().execute(statement, values).fetchall()
            except OSError as error:
                report_unusable(error.strerror)
            except (sqlite3.Error, UnicodeDecodeError) as error:
                code = getattr(error, "sqlite_errorcode", 0) & 0xFF
                if code not in _UNAVAILABLE:
                    self._delete()
                    return None
                report_unusable(error)
                if code == sqlite3.SQLITE_BUSY:
                    self._patience = 0
                    self.close()
            return None

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    __del__ = close

    def _connect(self) -> sqlite3.Connection:
        if self._connection:
            return self._connection
        address = ""
        if self._path:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            # Even reading makes files beside the database, unless it is said never to change.
            immutable = not os.access(self._path.parent, os.W_OK)
            address = f"{self._path.absolute().as_uri()}?immutable={immutable:d}"
        connection = sqlite3.connect(
            address, self._patience, isolation_level=None, check_same_thread=False, uri=True
        )
        # Of two processes that set up a new file, SQLite refuses one at once. The other does it.
        with suppress(sqlite3.OperationalError):
            if not connection.execute("PRAGMA page_count").fetchone()[0]:
                connection.execute("PRAGMA auto_vacuum = FULL")
            connection.execute("PRAGMA journal_mode = WAL")
        connection.executescript(_SCHEMA)
        self._connection = connection
        return connection

    def _delete(self) -> None:
        self.close()
        for suffix in ("-wal", "-shm", "") if self._path else ():
            with suppress(OSError):
                Path(f"{self._path}{suffix}").unlink()


def _before_fork() -> None:
    """A child would take its parent's locks on a file for its own, so none may be open."""
    _Database.lock.acquire()
    for database in _Database.instances:
        database.close()


if hasattr(os, "register_at_fork"):
    _release = _Database.lock.release
    os.register_at_fork(before=_before_fork, after_in_parent=_release, after_in_child=_release)


def file_stamp(path: Path, status: os.stat_result | None = None) -> str:
    """Changes when the file is written or replaced, even by one of the same size and time."""
    now = status or path.stat()
    marks = now.st_size, now.st_mtime_ns, now.st_ctime_ns, now.st_ino
    return cache_key(str(path.absolute()), repr(marks))


def file_checksum(path: Path) -> str:
    """Against damage, in a quarter of SHA-256's time. An unchanged file is read once a process."""
    return _summed(path, file_stamp(path))


@cache
def _summed(path: Path, stamp: str) -> str:
    block, sums = np.empty(_BLOCK, np.uint8), []
    with path.open("rb", buffering=0) as file:
        while count := file.readinto(block.data):
            block[count:] = 0
            sums.append((count, int(block.view("<u8").sum())))
    return cache_key(repr(sums))


@dataclass(frozen=True)
class FileVersion:
    """A file's content, as it was when the file had this stamp."""

    path: Path
    stamp: str
    digest: str

    def is_current(self) -> bool:
        """If so, all that was read from the file since it was stamped is of this content."""
        with suppress(OSError):
            return file_stamp(self.path) == self.stamp
        return False


class Digests:
    """Files' digests by their stamps, so that a file that has not changed is not read again."""

    def __init__(self) -> None:
        self._known = SqliteCache("digests", keep=True)

    def version(self, path: Path, status: os.stat_result | None = None) -> FileVersion:
        stamp = file_stamp(path, status)
        if digest := self._known.get(stamp):
            return FileVersion(path, stamp, digest.decode())
        self.add(version := FileVersion(path, stamp, file_digest(path)))
        return version

    def add(self, version: FileVersion) -> None:
        if version.is_current():
            self._known.put(version.stamp, version.digest.encode())

    def __contains__(self, path: Path) -> bool:
        return file_stamp(path) in self._known
