import json
import shutil
import socket
import subprocess
import threading
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection

import pytest
import uvicorn
from footage import CAR, WHALE, show

import clipsay
from clipsay.web.app import create_app
from clipsay.web.limits import Limits
from clipsay.web.service import CaptionService

BOUNDARY = "where-a-part-ends"


@dataclass
class Client:
    port: int

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/"

    @staticmethod
    def form(video, name="a.mp4", fields=(), **more):
        parts = [(f'name="video"; filename="{name}"', video)] if video is not None else []
        for key, values in (dict(fields) | more).items():
            values = values if isinstance(values, list) else [values]
            parts += [(f'name="{key}"', str(value).encode()) for value in values]
        opening = f"--{BOUNDARY}\r\nContent-Disposition: form-data; "
        body = b"".join(f"{opening}{about}\r\n\r\n".encode() + x + b"\r\n" for about, x in parts)
        return body + f"--{BOUNDARY}--\r\n".encode()

    def begin(self, path, body=None, **headers):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=120)
        headers = {key.replace("_", "-"): value for key, value in headers.items()}
        headers.setdefault("Content-Type", f"multipart/form-data; boundary={BOUNDARY}")
        connection.request("GET" if body is None else "POST", path, body, headers)
        return connection

    @staticmethod
    def finish(connection):
        """The status, and the JSON or the text."""
        with closing(connection):
            response = connection.getresponse()
            is_json = response.headers.get_content_type() == "application/json"
            return response.status, (json.loads if is_json else bytes.decode)(response.read())

    def ask(self, path, body=None, **headers):
        return self.finish(self.begin(path, body, **headers))

    def post(self, path, video, **fields):
        return self.ask(path, self.form(video.read_bytes(), **{"name": video.name} | fields))


@contextmanager
def serving(model, limits=None):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        config = uvicorn.Config(create_app(model, limits), log_level="warning")
        server = uvicorn.Server(config)
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        try:
            yield Client(listener.getsockname()[1])
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="session")
def connect():
    return Client


@pytest.fixture(scope="session")
def toy(toy_model):
    return clipsay.load_model(toy_model, cache=False)


@dataclass
class Gate:
    """Holds the model before each call, until the test lets that call through."""

    turns: threading.Semaphore
    reached: threading.Event
    described: list

    def open(self):
        self.turns.release(1000)


@pytest.fixture
def gate(toy, monkeypatch):
    gate, describe = Gate(threading.Semaphore(0), threading.Event(), []), toy.describe

    def describe_in_turn(*arguments, **options):
        gate.reached.set()
        assert gate.turns.acquire(timeout=60)
        gate.described.extend(captions := describe(*arguments, **options))
        return captions

    monkeypatch.setattr(toy, "describe", describe_in_turn)
    yield gate
    gate.open()


@pytest.fixture
def keeping(monkeypatch):
    """The server keeps the toy model's shots, as it does those of a model that can check them."""
    monkeypatch.setattr(CaptionService, "checks_own_features", True)


@pytest.fixture(scope="session")
def half_hour(tmp_path_factory):
    """Half an hour of one picture, and of a cut every two seconds."""
    if not shutil.which("ffmpeg"):
        pytest.skip("needs ffmpeg")
    folder = tmp_path_factory.mktemp("long")
    for name, sentences in {"still.mp4": (CAR, CAR), "cuts.mp4": (CAR, WHALE)}.items():
        loop = ["-stream_loop", "449", "-i", show(folder / "loop.mp4", *sentences)]
        subprocess.run(["ffmpeg", "-v", "error", *loop, "-c", "copy", folder / name], check=True)
    return folder


@pytest.fixture(scope="session")
def start_server():
    return serving


@pytest.fixture(scope="session")
def toy_server(toy):
    with serving(toy) as client:
        yield client


@pytest.fixture(scope="module")
def strict(toy):
    limits = Limits(megabytes=5, queue=1, hosts=("Box.example",), any_address=True)
    with serving(toy, limits) as client:
        yield client


@pytest.fixture(scope="session")
def bundled_server(bundled):
    with serving(bundled) as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", offline])


@pytest.fixture
def page(browser):
    """Fails its test if a script fails, the page's policy stops something, or it looks abroad."""
    faults = []
    with closing(browser.new_context()) as context:
        page = context.new_page()
        page.set_default_timeout(30_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said))
        at_home = ("file:", "blob:", "data:", "http://127.0.0.1:")
        page.on("request", lambda asked: asked.url.startswith(at_home) or faults.append(asked))
        yield page
    assert not faults
