import json
import os
import re
import resource
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest
from footage import CAR, FROG, SENTENCES, show
from synthetic import DOG

from clipsay.outputs.lines import json_line
from clipsay.web.limits import Limits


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


@pytest.fixture(scope="module")
def strict(start_server, toy):
    limits = Limits(megabytes=1, queue=1, hosts=("Box.example",), any_address=True)
    with start_server(toy, limits) as client:
        yield client


def test_other_names_are_answered_when_asked_for(strict):
    hosts = "box.example:80", "192.0.2.1", "other.example"
    assert [strict.ask("/health", Host=host)[0] for host in hosts] == [200, 200, 403]


def test_an_upload_over_the_limit_is_refused_with_or_without_a_length(strict):
    refusal = 413, {"error": "the upload is over the limit of 1 MB (--max-upload)"}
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


def test_work_stops_when_its_client_leaves(toy, toy_server, tmp_path, monkeypatch):
    begun, left, described, describe = threading.Event(), threading.Event(), [], toy.describe

    def describe_slowly(*arguments, **options):
        begun.set()
        left.wait(60)
        described.extend(captions := describe(*arguments, **options))
        return captions

    monkeypatch.setattr(toy, "describe", describe_slowly)
    body = toy_server.form(show(tmp_path / "a.mp4", *SENTENCES[:6]).read_bytes(), shots=True)
    with closing(toy_server.begin("/caption", body)):
        assert begun.wait(60)
    toy_server.ask("/health")
    left.set()
    assert toy_server.post("/caption", show(tmp_path / "b.mp4", SENTENCES[-1]))[0] == 200
    assert [caption.caption for caption in described] == [CAR, FROG, SENTENCES[-1]]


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


def test_200_uploads_from_16_clients(process, connect, toy_dataset, tmp_path):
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
    client.ask("/health")
    process.send_signal(signal.SIGINT)
    assert client.finish(unfinished) == (503, {"error": "the server is stopping"})
    assert process.wait(60) == 130
    assert "Traceback" not in process.stderr.read()
    assert not psutil.wait_procs(children, 10)[1]
