"""A caption over HTTP beside the Python call, and a report of many clips.

    python benchmarks/serving.py DATA [--report CLIPS]

DATA holds originals/ and msrvtt/. Neither side uses the cache. With `--report`, it times a report
of that many clips in place of the server, and then the report's page in Chromium.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from http.client import HTTPConnection
from itertools import cycle, islice
from pathlib import Path

from machine import cpu_name

import clipsay
from clipsay.outputs.lines import json_line

DOG = Path(__file__).parents[1] / "examples" / "dog.mp4"
BOUNDARY = "where-the-video-ends"
SECONDS = 18  # No round of requests starts after this.
PADDING = 50_000_000  # Bytes that the decoder skips, so that only HTTP pays for them.


def timed(job, *arguments):
    started = time.perf_counter()
    result = job(*arguments)
    return time.perf_counter() - started, result


def over_http(port, video):
    """On a new connection, reading the file as a client must."""
    head = f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="video"; filename="{video.name}"'
    parts = [f"{head}\r\n\r\n".encode(), video.read_bytes(), f"\r\n--{BOUNDARY}--\r\n".encode()]
    headers = {
        "Content-Type": f"multipart/form-data; boundary={BOUNDARY}",
        "Content-Length": sum(map(len, parts)),
    }
    connection = HTTPConnection("127.0.0.1", port)
    connection.request("POST", "/caption", parts, headers)
    [record] = json.load(connection.getresponse())
    connection.close()
    return record["caption"]


def compare(model, port, videos):
    """Each video's median seconds by each way. The two take turns to go first."""
    ways = {"python": lambda v: model.caption(v).caption, "http": lambda v: over_http(port, v)}
    seconds = {video: {name: [] for name in ways} for video in videos}
    order, deadline = list(ways), time.monotonic() + SECONDS
    for way in ways.values():
        way(videos[0])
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
    large = scratch / "large.mp4"
    large.write_bytes(DOG.read_bytes() + (PADDING + 8).to_bytes(4) + b"free" + bytes(PADDING))
    videos = [*sorted((data / "originals").iterdir()), DOG, large]
    command = [sys.executable, "-m", "clipsay", "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            line = next(line for line in server.stderr if line.startswith("Serving on"))
            port = int(line.split()[2].rpartition(":")[2])
            *clips, padded = compare(clipsay.load_model(cache=False), port, videos)
        finally:
            server.terminate()
    usual = map(statistics.fmean, zip(*clips, strict=True))
    for name, (python, http) in {f"{len(clips)} clips": usual, "50 MB": padded}.items():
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
