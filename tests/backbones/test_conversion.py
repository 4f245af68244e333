"""The cache of graphs, with an exporter that takes no time."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace

import psutil
import pytest

from clipsay.backbones.conversion import Conversion
from clipsay.backbones.graphs import Graph
from clipsay.errors import ModelError

EXPORTER = """
import errno, os, time

def export(target, seconds=0, full=""):
    if full and full in str(target):
        raise OSError(errno.ENOSPC, "No space left on device")
    with open(os.open(target / "weights", os.O_CREAT | os.O_WRONLY, 0o600), "wb") as file:
        file.write(bytes(range(256)) * 4001)
    time.sleep(seconds)
"""
WEIGHTS = bytes(range(256)) * 4001


@pytest.fixture(autouse=True)
def graphs(tmp_path, monkeypatch):
    (tmp_path / "quick.py").write_text(EXPORTER)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("CLIPSAY_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache/graphs"


def conversion(identity="", **arguments):
    return Conversion("it", "quick", str(identity), lambda: arguments)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:500_001] + bytes(2) + data[500_003:],
        lambda data: data[:-1] + b"\x7f",
        lambda data: data[:-256],
        lambda data: data + bytes(1),
    ],
)
def test_damaged_weights_are_made_again(damage, capsys):
    weights = conversion().folder() / "weights"
    before = weights.stat()
    weights.write_bytes(damage(WEIGHTS))
    os.utime(weights, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not conversion().is_done()
    assert (conversion().folder() / "weights").read_bytes() == WEIGHTS
    assert "damaged" in capsys.readouterr().err


def test_graphs_of_weights_that_changed_meanwhile_are_not_kept():
    with pytest.raises(ModelError, match="it: its files changed"):
        replace(conversion(), is_current=lambda: False).folder()
    assert not conversion().is_done()


def test_graphs_are_as_readable_as_any_other_file(tmp_path):
    usual = (tmp_path / "quick.py").stat().st_mode
    assert {path.stat().st_mode for path in conversion().folder().iterdir()} == {usual}


@pytest.mark.parametrize("cause", ["No space left", "Not a directory"])
def test_what_the_cache_cannot_take_is_converted_for_this_run(graphs, capsys, cause):
    if cause == "Not a directory":
        graphs.parent.touch()
    job = conversion(cause, full=str(graphs))
    assert (job.folder() / "weights").read_bytes() == WEIGHTS
    assert cause in capsys.readouterr().err
    job.folder()
    assert not capsys.readouterr().err


def test_only_graphs_long_unused_make_room(monkeypatch):
    monkeypatch.setenv("CLIPSAY_CACHE_GB", "0")
    old, revisited, new = (conversion(number).folder() for number in range(3))
    for folder in (old, revisited):
        os.utime(folder, (0, 0))
    conversion(1).folder()
    conversion(3).folder()
    assert [folder.exists() for folder in (old, revisited, new)] == [False, True, True]


@pytest.mark.parametrize("stop", ["terminate", "kill"])
def test_the_converter_ends_with_the_command(graphs, stop):
    script = """if True:
        from clipsay.backbones.conversion import Conversion
        Conversion("it", "quick", "", lambda: {"seconds": 100}).folder()
    """
    with subprocess.Popen([sys.executable, "-c", script]) as parent:
        while not list(graphs.glob(".*/weights")):
            assert parent.poll() is None
            time.sleep(0.02)
        [child] = psutil.Process(parent.pid).children()
        getattr(parent, stop)()
    deadline = time.monotonic() + 30
    with suppress(psutil.NoSuchProcess):
        while child.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.02)
    assert not list(graphs.glob(".*"))


def test_a_graph_that_cannot_load_names_the_cause(tmp_path):
    with pytest.raises(ModelError, match=r"cannot load: .*NO_SUCHFILE"):
        Graph(tmp_path / "absent.onnx")
