"""A caption over HTTP beside the Python call, and a report of many clips.

    python benchmarks/serving.py DATA [--report CLIPS]

DATA holds originals/ and msrvtt/. Neither side uses the cache. With `--report`, it times a report
of that many clips in place of the server, and then the report's page in Chromium.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from itertools import cycle, islice
from pathlib import Path

import psutil
from machine import cpu_name
from measuring import CLIPSAY, timed

import clipsay
from clipsay.outputs.lines import json_line

DOG = Path(__file__).parents[1] / "examples" / "dog.mp4"
BOUNDARY = "------------------------5f1c0a7be2d94368"  # As long as curl's.
SECONDS = 12  # No round of requests starts after this.
PADDING = 50  # Megabytes.


def padded(path, megabytes):
    """The example clip with noise that the decoder skips, so that only HTTP pays for it."""
    with path.open("wb") as file:
        file.write(DOG.read_bytes() + (megabytes * 10**6 + 8).to_bytes(4) + b"free")
        file.writelines(os.urandom(10**6) for _ in range(megabytes))
        os.fsync(file.fileno())  # Now, not while something is being timed.
    return path


@contextmanager
def server():
    """`clipsay serve` and its port."""
    command = [*CLIPSAY, "serve", "--port", "0"]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = next(line for line in process.stderr if line.startswith("Serving on"))
            yield process, int(line.split()[2].rpartition(":")[2])
        finally:
            process.terminate()


def post(port, route, video, fields=()):
    """On a new connection. The kernel sends the file, so that the client costs next to nothing."""
    part = f"--{BOUNDARY}\r\nContent-Disposition: form-data; name="
    texts = "".join(f'{part}"{name}"\r\n\r\n{value}\r\n' for name, value in fields)
    head = f'{texts}{part}"video"; filename="{video.name}"\r\n\r\n'.encode()
    tail = f"\r\n--{BOUNDARY}--\r\n".encode()
    headers = {
        "Content-Type": f"multipart/form-data; boundary={BOUNDARY}",
        "Content-Length": len(head) + video.stat().st_size + len(tail),
    }
    with closing(HTTPConnection("127.0.0.1", port)) as connection, video.open("rb") as file:
        connection.request("POST", route, head, headers)
        connection.sock.sendfile(file)
        connection.send(tail)
        records = json.load(response := connection.getresponse())
    assert response.status == 200, records
    return records


def compare(model, port, videos):
    """Each video's median seconds by each way. The two take turns to go first."""
    ways = {
        "python": lambda video: model.caption(video).caption,
        "http": lambda video: post(port, "/caption", video)[0]["caption"],
    }
    seconds = {video: {name: [] for name in ways} for video in videos}
    for way in ways.values():
        way(videos[0])
    order, deadline = list(ways), time.monotonic() + SECONDS
    while time.monotonic() < deadline:
        for video in videos:
            said = set()
            for name in order:
                took, caption = timed(ways[name], video)
                seconds[video][name].append(took)
                said.add(caption)
            assert len(said) == 1, (video, said)
        order.reverse()
    print(f"{len(seconds[videos[0]]['http'])} rounds, with the same words in each.")
    return [[statistics.median(each) for each in both.values()] for both in seconds.values()]


def serving(data, scratch):
    clips, model = [*sorted((data / "originals").iterdir()), DOG], clipsay.load_model(cache=False)
    sets = {f"{len(clips)} clips": clips, f"{PADDING} MB": [padded(scratch / "a.mp4", PADDING)]}
    with server() as (_, port):
        for name, videos in sets.items():
            python, http = map(statistics.fmean, zip(*compare(model, port, videos), strict=True))
            print(f"{name}: Python {python:.3f} s, HTTP {http:.3f} s, {http / python:.2f} times")


def reporting(data, scratch, count):
    """The records of 100 clips, repeated under new ids. Every one's frames are decoded afresh."""
    from playwright.sync_api import sync_playwright

    results = list(clipsay.load_model().caption_all(data.absolute() / "msrvtt" / "val.jsonl"))
    records = (json.loads(json_line(result)) for result in islice(cycle(results), count))
    lines = (json.dumps(record | {"id": f"clip{at}"}) for at, record in enumerate(records))
    (captions := scratch / "captions.jsonl").write_text("\n".join(lines))
    seconds, _ = timed(clipsay.write_report, captions, output := scratch / "report.html")
    print(f"{count} clips: written in {seconds:.1f} s, {output.stat().st_size / 1e6:.1f} MB")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        steps = {
            "opened": lambda: page.goto(output.as_uri()),
            "sorted": lambda: page.select_option("#order", "support"),
            "filtered": lambda: page.fill("#filter", "man"),
        }
        painted = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
        for name, step in steps.items():
            seconds = timed(step)[0] + timed(page.evaluate, painted)[0]
            print(f"{name} in {seconds:.2f} s: {page.inner_text('#count')}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--report", type=int, metavar="CLIPS")
    options = parser.parse_args()
    print(cpu_name())
    with tempfile.TemporaryDirectory() as scratch:
        if options.report:
            reporting(options.data, Path(scratch), options.report)
        else:
            serving(options.data, Path(scratch))


if __name__ == "__main__":
    main()
