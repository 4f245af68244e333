import multiprocessing
import os
import random
import resource
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pytest

from clipsay.caching import DAY, SqliteCache
from clipsay.errors import UsageError

forking = multiprocessing.get_context("fork")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CLIPSAY_CACHE", str(tmp_path / "a #?% cache"))
    return tmp_path / "a #?% cache"


def value(key):
    return random.Random(key).randbytes(10_000)


def fill(keys, **options):
    cache = SqliteCache("test", **options)
    for key in keys:
        cache.put(str(key), value(key))
    return cache


def held(cache, keys):
    found = {key: stored for key in keys if (stored := cache.get(str(key))) is not None}
    assert found == {key: value(key) for key in found}
    return list(found)


def in_child(function):
    (child := forking.Process(target=function)).start()
    child.join()
    assert child.exitcode == 0


@pytest.mark.parametrize("seed", range(24))
def test_damage_gives_no_wrong_value_and_heals(folder, seed):
    fill(range(8))
    chance, data = random.Random(seed), bytearray((path := folder / "test.sqlite").read_bytes())
    start = chance.randrange(chance.choice([100, 5 * 4096, len(data)]))
    if seed % 8:
        count = chance.choice([8, 500, 9000])
        data[start : start + count] = chance.randbytes(count) if seed % 2 else bytes(count)
    else:
        del data[start:]
    path.write_bytes(data)
    held(SqliteCache("test"), range(8))
    fill(range(8))
    assert held(fill(range(8)), range(8)) == [*range(8)]


def test_a_file_of_another_layout_is_replaced(folder):
    folder.mkdir()
    with closing(sqlite3.connect(folder / "test.sqlite")) as database:
        database.execute("CREATE TABLE entries (key TEXT PRIMARY KEY, value BLOB)")
    assert held(SqliteCache("test"), [1]) == []
    assert held(fill([1]), [1]) == [1]


def test_a_full_disk_is_reported_once(capfd):
    def work():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        assert 0 < len(held(fill(range(30)), range(30))) < 30

    in_child(work)
    [line] = capfd.readouterr().err.splitlines()
    assert "going on without this cache" in line


def test_a_read_only_cache_is_still_read(monkeypatch):
    def work():
        if not os.getuid():
            os.setuid(65534)  # Nothing is read-only to root.
        assert held(fill([2]), [1, 2]) == [1]

    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("CLIPSAY_CACHE", folder)
        fill([1])
        Path(folder).chmod(0o555)
        in_child(work)


def test_what_a_job_keeps_outlasts_a_cache_that_takes_nothing(folder):
    folder.touch()
    assert held(fill([1]), [1]) == []
    assert held(fill([1], keep=True), [1]) == [1]


def test_processes_that_open_a_new_cache_together_all_write(capfd):
    together, rounds = forking.Barrier(4), [f"new{number}" for number in range(25)]

    def work(key):
        for name in rounds:
            together.wait(60)
            SqliteCache(name).put(str(key), value(key))

    children = [forking.Process(target=work, args=[key]) for key in range(4)]
    for step in (forking.Process.start, forking.Process.join):
        list(map(step, children))
    assert not capfd.readouterr().err
    assert all(held(SqliteCache(name), range(4)) == [0, 1, 2, 3] for name in rounds)


def test_the_longest_unused_go_first_and_what_is_kept_goes_after_a_month(folder, monkeypatch):
    def days_on(days, now=time.time):
        monkeypatch.setattr(time, "time", lambda: now() + days * DAY)

    monkeypatch.setenv("CLIPSAY_CACHE_GB", "0.0002")  # Under 20 entries.
    fill(range(100, 140), keep=True)
    fill(range(15))
    days_on(2)
    assert held(SqliteCache("test"), [0]) == [0]
    assert held(fill(range(15, 31)), range(140)) == [0, *range(15, 31), *range(100, 140)]
    days_on(31)
    fill(range(200, 220))
    assert held(SqliteCache("test"), range(220)) == [*range(203, 220)]
    assert sum(path.stat().st_size for path in folder.iterdir()) < 250_000


@pytest.mark.parametrize("limit", ["ten", "-1", "nan"])
def test_a_limit_that_is_no_size_is_refused(monkeypatch, limit):
    monkeypatch.setenv("CLIPSAY_CACHE_GB", limit)
    with pytest.raises(UsageError, match="CLIPSAY_CACHE_GB"):
        SqliteCache("test")
