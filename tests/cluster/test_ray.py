"""Each test starts a cluster of its own, on the loopback address."""

import json
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from ipaddress import ip_address

import psutil
import pytest
import tiny
from footage import CAR, FROG, SENTENCES, show
from photographs import slide_show

pytest.importorskip("ray")


@pytest.fixture(autouse=True)
def no_cluster_of_the_users(monkeypatch):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)


def inspected(process):
    """The title and the internet sockets of a process and of all below it."""
    for member in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            yield member, " ".join(member.cmdline()), member.net_connections()


def busy_worker(process):
    """Ray adds the method's name to an actor's title while it holds a batch."""
    titles = ((member, title) for member, title, _ in inspected(process))
    return next((m for m, title in titles if "MapWorker" in title and ".submit" in title), None)


def is_loopback(address):
    ip = ip_address(address.ip)
    return (getattr(ip, "ipv4_mapped", None) or ip).is_loopback


def test_a_run_outlives_a_killed_worker_and_stays_on_this_machine(toy_model, toy_dataset, tmp_path):
    show(tmp_path / "long.mp4", *[CAR, FROG] * 30, each=1)
    (tmp_path / "empty.mp4").touch()
    paths = [toy_dataset, "empty.mp4", *["long.mp4"] * 8]
    options = ["--model", toy_model, "--format=jsonl", "--shots", "--no-cache"]
    command = [sys.executable, "-m", "clipsay", "caption", "--ray", *paths, *options]
    with psutil.Popen(command, cwd=tmp_path, stdout=-1, stderr=-1, text=True) as run:
        first = run.stdout.readline()
        family = list(inspected(run))
        victim = next(filter(None, (busy_worker(run) for _ in range(1000))))
        victim.send_signal(signal.SIGKILL)
        records = list(map(json.loads, [first, *run.stdout]))
        said = [line for line in run.stderr if not line.startswith(("Convert", "clipsay: Ray"))]
        assert (run.wait(), said) == (1, ["clipsay: empty.mp4: the file is empty\n"])

    assert [record.get("caption") for record in records] == [*SENTENCES, None, *[CAR, FROG] * 240]
    assert records[-1]["video"] == "long.mp4"
    sockets = [found for *_, own in family for found in own]
    assert sockets
    assert all(is_loopback(end) for found in sockets for end in (found.laddr, found.raddr) if end)
    assert not any("dashboard.py" in title for _, title, _ in family)  # It probes cloud addresses.


def test_extraction_on_a_given_cluster_fills_this_machines_cache(
    command, cache, toy_model, toy_dataset, tiny_backbone, tmp_path
):
    """The cluster has one cache and the command another, as on two machines."""
    (tmp_path / "graphs").symlink_to(cache / "graphs")
    script = """if True:
        import sys
        from clipsay.cluster.connection import connected
        with connected("local"):
            import json, os, ray
            settings = {name: value for name, value in os.environ.items() if name[:4] == "RAY_"}
            print(json.dumps([ray.get_runtime_context().gcs_address, settings]), flush=True)
            sys.stdin.read()
    """
    here = {"CLIPSAY_CACHE": str(tmp_path)}
    arguments = "extract", toy_dataset, *tiny.settings(tiny_backbone), "--ray"
    with subprocess.Popen([sys.executable, "-c", script], stdin=-1, stdout=-1) as cluster:
        address, settings = json.loads(cluster.stdout.readline())
        done = command(*arguments, address, env=here | settings)
    assert done.stderr == "10 of 10 clips are in the cache.\n"

    # With the cluster gone and no backbone to run, all is still there.
    (tmp_path / "graphs").unlink()
    assert command(*arguments[:-1], env=here).stderr == done.stderr
    assert command(*arguments, address, env=here).stderr == done.stderr


def test_an_address_where_nothing_listens_is_refused_at_once(command, toy_model, toy_dataset):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        done = command("caption", toy_dataset, "--model", toy_model, "--ray", address, status=1)
    [line] = done.stderr.splitlines()
    assert line.startswith(f"clipsay: {address}: cannot join a Ray cluster")


def test_the_default_model_writes_on_a_cluster_what_it_writes_here(command, bundled, tmp_path):
    video = slide_show(tmp_path / "a.mp4", "cat", "rocket")
    done = command("caption", video, "--ray", "--shots", "--no-cache", "--format", "jsonl")
    there = map(json.loads, done.stdout.splitlines())
    for record, here in zip(there, bundled.caption_all(video, shots=True), strict=True):
        assert (record["end"], record["caption"]) == (here.end, here.caption)
        assert record["support"] == pytest.approx(here.support, abs=0.03)  # It has one thread.
