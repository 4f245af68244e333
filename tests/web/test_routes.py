import asyncio
import json
import os
import re
import resource
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import accumulate, pairwise
from threading import Event

import numpy as np
import psutil
import pytest
from footage import CAR, FROG, SENTENCES, show
from hypothesis import given, settings
from hypothesis import strategies as st
from synthetic import DOG

from clipsay.features.extractor import Features
from clipsay.outputs.lines import json_line
from clipsay.video import Decoder
from clipsay.web.limits import Limits
from clipsay.web.memory import RecentShots
from clipsay.web.service import Shot


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return show(tmp_path_factory.mktemp("videos") / "two.mp4", CAR, FROG)


def wait_until(condition):
    for _ in range(100):
        if condition():
            return
        time.sleep(0.1)


def test_a_caption_is_the_commands_records(command, toy_model, toy_server, video):
    arguments = "caption", video.name, "--model", toy_model, "--shots", "--format", "jsonl"
    records = list(map(json.loads, command(*arguments, cwd=video.parent).stdout.splitlines()))
    assert [record["caption"] for record in records] == [CAR, FROG]
    assert toy_server.post("/caption", video, shots=True) == (200, records)
    _, [record] = toy_server.post("/caption", video, start=2.5)
    assert (record["start"], record["caption"]) == (2.5, FROG)


def test_checking_gives_a_record_for_each_caption(bundled, bundled_server):
    status, [checked, failed] = bundled_server.post("/check", DOG, caption=["A dog sits.", "the"])
    expected = json.loads(json_line(bundled.check(DOG, "A dog sits."))) | {"video": "dog.mp4"}
    assert (status, checked) == (200, expected)
    assert failed["error"].startswith("dog.mp4: the caption has no content words")
    assert bundled_server.ask("/health")[1]["check"]


@pytest.mark.parametrize(
    ("path", "fields", "cause"),
    [
        ("/caption", {"video": b""}, "a.mp4: the file is empty"),
        ("/caption", {"video": b"words", "name": "../<b>é.mp4"}, "../<b>é.mp4: not a video"),
        ("/caption", {"video": b'{"video": "b.mp4"}', "name": "a.jsonl"}, "a.jsonl: not a video"),
        ("/caption", {"video": None, "brief": True}, "video: Field required"),
        ("/caption", {"start": "soon"}, "start: Input should be a valid number"),
        ("/caption", {"start": "nan"}, "a span needs a start of 0 or more"),
        ("/caption", {"start": 9}, "a.mp4: nothing at 9 s"),
        ("/check", {}, "caption: Field required"),
        ("/check", {"caption": "the"}, "a.mp4: the caption has no content words"),
        ("/caption", {"detail": True}, "--detail: "),
    ],
)
def test_a_bad_request_gets_its_cause(toy_server, video, path, fields, cause):
    status, answer = toy_server.ask(path, toy_server.form(**{"video": video.read_bytes()} | fields))
    assert (status, answer["error"][: len(cause)]) == (422, cause)


def test_a_form_of_another_shape_gets_its_cause(toy_server):
    body = toy_server.form(b"one", other="two").replace(b'"other"', b'"video"; filename="b.mp4"')
    status, answer = toy_server.ask("/caption", body)
    assert (status, answer["error"][:14]) == (400, "Too many files")
    for body, cause in [
        (toy_server.form(b"").replace(b"Content-", b"\0"), "Invalid multipart data"),
        (toy_server.form(b"", a="b").replace(b'name="a"', b""), "The Content-Disposition"),
        (toy_server.form(b"", caption="a" * 2**20 + "a"), "Part exceeded"),
        (toy_server.form(b"", caption=["a"] * 1001), "Too many fields"),
    ]:
        status, answer = toy_server.ask("/caption", body)
        assert (status, answer["error"][: len(cause)]) == (400, cause)
    for kind in ("application/x-www-form-urlencoded", "video/mp4"):
        status, answer = toy_server.ask("/caption", b"video=a.mp4", Content_Type=kind)
        assert (status, "expected a multipart form" in answer["error"]) == (422, True)


def test_a_full_disk_answers_507_and_keeps_nothing(toy_server, video, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, limits[1]))
    try:
        answer = toy_server.ask("/caption", toy_server.form(bytes(20_000_000)))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert answer == (507, {"error": "cannot store the upload: File too large"})
    assert toy_server.post("/caption", video)[0] == 200
    assert not list(tmp_path.iterdir())


def test_foreign_hosts_and_origins_are_refused(toy_server):
    own = f"localhost:{toy_server.port}"
    assert toy_server.ask("/health", Host=own, Origin=f"http://{own}")[0] == 200
    for host in ("other.example", "localhost.example", "192.0.2.1", "[", ""):
        assert toy_server.ask("/health", Host=host)[0] == 403
    for origin in ("http://other.example", "http://localhost:1", "null"):
        assert toy_server.ask("/caption", b"any", Host=own, Origin=origin)[0] == 403


def test_other_names_are_answered_when_asked_for(strict):
    hosts = "box.example:80", "192.0.2.1", "other.example"
    assert [strict.ask("/health", Host=host)[0] for host in hosts] == [200, 200, 403]


def test_an_upload_over_the_limit_is_refused_with_or_without_a_length(strict):
    refusal = 413, {"error": "the upload is over the limit of 5 MB (--max-upload)"}
    body = strict.form(bytes(20_000_000))
    assert strict.ask("/caption", body, Connection="close") == refusal
    assert strict.ask("/caption", iter([body])) == refusal


def test_a_full_queue_answers_503_until_there_is_room(strict, video):
    body = strict.form(video.read_bytes())
    slow = strict.begin("/caption", body[:200], Content_Length=len(body))
    assert strict.ask("/health")[0] == 200
    assert strict.ask("/caption", body)[0] == 503
    slow.send(body[200:])
    assert strict.finish(slow)[0] == 200
    assert strict.ask("/caption", body)[0] == 200


def test_a_stalled_upload_gives_up_its_place(start_server, toy):
    with start_server(toy, Limits(queue=1, patience=0.1)) as client:
        for _ in range(2):
            answer = client.ask("/caption", b"", Content_Length=100)
            assert answer == (408, {"error": "the upload sent nothing for 0.1 s"})


@pytest.mark.parametrize("name", ["still.mp4", "cuts.mp4"])
@pytest.mark.parametrize("route", ["/caption", "/page/captions"])
def test_work_stops_when_its_client_leaves(
    strict, gate, half_hour, video, monkeypatch, route, name
):
    decoding, shots = Event(), Decoder.shots
    monkeypatch.setattr(Decoder, "shots", lambda *given: decoding.set() or shots(*given))
    body = strict.form((half_hour / name).read_bytes(), fields={"name": name, "length": "default"})
    with closing(strict.begin(route, body)):
        assert (gate.reached if name == "cuts.mp4" else decoding).wait(60)
    strict.ask("/health")
    following = strict.begin("/caption", strict.form(video.read_bytes(), start=2))
    strict.ask("/health")  # The queue of one has room, even while the model is held.
    gate.open()
    assert strict.finish(following)[1][0]["caption"] == FROG
    assert max(caption.end for caption in gate.described) < 60


def test_a_check_needs_no_video_until_its_time_is_up(start_server, toy, keeping, video):
    with start_server(toy, Limits(keep_minutes=0.02)) as client:
        body = client.form(video.read_bytes(), fields={"name": "a.mp4", "length": "brief"})
        event = json.loads(client.ask("/page/captions", body)[1].splitlines()[0])

        def check(end=event["card"]["end"], key=event["key"]):
            asked = json.dumps({"key": key, "caption": "the", "start": 0, "end": end})
            return client.ask("/page/check", asked, Content_Type="application/json")[0]

        assert [check(), check(end=9), check(key="other")] == [422, 410, 410]
        time.sleep(1.3)
        assert check() == 410


def test_memory_for_checks_is_bounded_and_never_gives_part_of_a_span():
    def shot(start):
        return Shot(Features(start, start + 1, {"frames": np.zeros(100_000, np.float32)}), [], 1)

    async def fill():
        recent = RecentShots(Limits(keep_megabytes=1))
        recent.add("a", shot(0))
        recent.add("b", shot(0))
        recent.get("a", 0, 1)
        recent.add("c", shot(0))
        assert [len(recent.get(key, 0, 1)) for key in "abc"] == [1, 0, 1]
        for start in range(5):
            recent.add("long", shot(start))
        assert [len(recent.get("long", start, 5)) for start in (0, 3)] == [0, 2]
        recent.add("long", shot(4))  # Again, for a client that had not received it.
        assert [each.features.start for each in recent.get("long", 3, 5)] == [3, 4]

    with ThreadPoolExecutor() as thread:  # Playwright may have a loop in this one.
        thread.submit(asyncio.run, fill()).result()


def test_a_quote_in_a_name_comes_back_as_a_quote(toy_server, video):
    assert toy_server.post("/caption", video, name="a %22b%22.mp4")[1][0]["video"] == 'a "b".mp4'


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.lists(st.integers(1, 90), min_size=1, max_size=5))
def test_a_form_reads_the_same_however_it_is_split(toy_server, video, sizes):
    body, ends = toy_server.form(video.read_bytes(), "é.mp4", start=2.5), [0, *accumulate(sizes)]
    ends += [len(body) - end for end in reversed(ends)]
    _, [record] = toy_server.ask("/caption", (body[a:b] for a, b in pairwise(ends)))
    assert (record["video"], record["start"], record["caption"]) == ("é.mp4", 2.5, FROG)


def test_the_docs_cover_the_routes_and_load_nothing(toy_server):
    assert set(toy_server.ask("/openapi.json")[1]["paths"]) == {"/caption", "/check", "/health"}
    status, text = toy_server.ask("/docs")
    assert status == 200
    assert f"curl -F video=@dog.mp4 {toy_server.url}caption" in text
    assert "<script" not in text


def test_a_busy_port_is_one_line(command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        said = command("serve", "--port", port, status=1).stderr
    assert said == f"clipsay: 127.0.0.1:{port}: cannot listen: Address already in use\n"


@pytest.fixture
def process(toy_model, tmp_path):
    arguments = sys.executable, "-m", "clipsay", "serve", "--port", "0", "--queue", "12"
    env = os.environ | {"TMPDIR": str(tmp_path)}
    options = {"env": env, "stderr": subprocess.PIPE, "text": True}
    with psutil.Popen([*arguments, "--model", toy_model], **options) as process:
        yield process
        if process.poll() is None:
            process.kill()


def test_200_uploads_from_16_clients(process, connect, toy_dataset, half_hour, tmp_path):
    """A tenth are broken or cut off. Each is padded to 2 MB, so that one kept would show."""
    line = next(line for line in process.stderr if "Serving" in line)
    client = connect(int(re.search(r"//127\.0\.0\.1:(\d+)", line)[1]))
    padding = (2_000_008).to_bytes(4) + b"free" + bytes(2_000_000)
    videos = [toy_dataset.with_name(f"clip{at}.mp4").read_bytes() + padding for at in range(10)]
    busy = []

    def upload(number):
        name, scene, fault = f"{number}.mp4", number % 9, number % 40
        body = client.form(
            {0: b"words" * 400_000, 10: videos[0][:100]}.get(fault, videos[scene]), name
        )
        if fault == 20:
            with closing(client.begin("/caption", body[:1_500_000], Content_Length=len(body))):
                return "hung up"
        for _ in range(200):
            status, answer = client.ask("/caption", body[:1_500_000] if fault == 30 else body)
            if status != 503:
                break
            busy.append(number)
            time.sleep(0.25)
        if status == 200:
            assert [(r["video"], r["caption"]) for r in answer] == [(name, SENTENCES[scene])]
        else:
            assert answer["error"].startswith("the upload was cut off" if fault == 30 else name)
        return status

    def megabytes():
        return sum(each.memory_info().rss for each in [process, *process.children()]) / 1e6

    def left():
        held = [file.path for file in process.open_files() if file.path.startswith(str(tmp_path))]
        return [*tmp_path.rglob("*"), *held]

    descriptors = process.num_fds()
    with ThreadPoolExecutor(16) as clients:
        outcomes = Counter(clients.map(upload, range(80)))
        early = megabytes()
        outcomes += Counter(clients.map(upload, range(80, 200)))
    print(f"{dict(outcomes)}, {len(busy)} times 503; {early:.0f} MB, then {megabytes():.0f} MB")
    assert outcomes == {200: 180, 422: 10, 400: 5, "hung up": 5}
    assert megabytes() < early + 30
    wait_until(lambda: not left())
    assert not left()
    assert process.num_fds() < descriptors + 10  # It has gained an event loop and a decoder.

    children = process.children()
    unfinished = client.begin("/caption", b"", Content_Length=100)
    body = client.form(
        (half_hour / "cuts.mp4").read_bytes(), fields={"name": "a.mp4", "length": "default"}
    )
    streaming = client.begin("/page/captions", body).getresponse()
    assert b'"card"' in streaming.readline()
    long = client.begin("/caption", body)
    client.ask("/health")
    process.send_signal(signal.SIGINT)
    assert b'"done"' not in streaming.read()
    for each in unfinished, long:
        assert client.finish(each) == (503, {"error": "the server is stopping"})
    assert process.wait(60) == 130
    assert "Traceback" not in process.stderr.read()
    assert not psutil.wait_procs(children, 10)[1]
    assert not list(tmp_path.iterdir())
