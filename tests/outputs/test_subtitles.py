"""Our cues, as FFmpeg's parsers and a browser's read them."""

import html
import json
import re
import shutil
import subprocess
from urllib.parse import quote

import av
import pytest
from footage import CAR, FROG, show

import clipsay

TEXTS = [
    "A dog is running.",
    "A <i>man</i> & a <font color=red>cat &amp; <00:00:01.000>",
    r"{\an8}Braces, {y:b} and \N",
    "Two\n\n2\n00:00:09,000 --> 00:00:10,000\nlines",
    "Un café, 犬",
]
STARTS = [0, 0.9996, 59.5, 3599.9999, 36_000.25, 36_001]
CAPTIONS = [
    clipsay.Caption("a.mp4", start, end, text, None, ())
    for text, start, end in zip(TEXTS, STARTS, STARTS[1:], strict=False)
]
EXPECTED = [(round(c.start, 3), round(c.end, 3), " ".join(c.caption.split())) for c in CAPTIONS]

PAGE = """<video><track default src="data:text/vtt;charset=utf-8,%s"></video><script>
const element = document.querySelector("track");
element.onload = () => document.body.textContent = JSON.stringify([...element.track.cues].map(
    cue => [cue.startTime, cue.endTime, cue.getCueAsHTML().textContent]));
element.track.mode = "hidden";
</script>"""


def read_by_ffmpeg(path):
    """It decodes to ASS, so markup that it obeyed shows as a changed text."""
    with av.open(path) as container:
        for packet in container.demux():
            if packet.size:
                [cue] = packet.decode()
                text = cue.ass.decode().split(",", 8)[8].replace("\N{WORD JOINER}", "")
                times = packet.pts, packet.pts + packet.duration
                yield (
                    *(float(time * packet.time_base) for time in times),
                    text.replace(r"\{{}", "{"),
                )


@pytest.mark.parametrize("format", ["srt", "vtt"])
def test_ffmpeg_reads_the_times_and_no_markup(tmp_path, format):
    (path := tmp_path / f"a.{format}").write_text(clipsay.subtitles(CAPTIONS, format), "utf-8")
    assert list(read_by_ffmpeg(path)) == EXPECTED


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_a_browser_reads_the_times_and_no_markup(tmp_path):
    (page := tmp_path / "page.html").write_text(PAGE % quote(clipsay.subtitles(CAPTIONS, "vtt")))
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    headless = ["--headless", "--no-sandbox", "--disable-gpu", f"--user-data-dir={tmp_path}"]
    dump = ["--virtual-time-budget=5000", "--dump-dom", page.as_uri()]
    shown = subprocess.check_output(["chromium", *offline, *headless, *dump], timeout=120).decode()
    cues = json.loads(html.unescape(re.search("<body>(.*)</body>", shown)[1]))
    assert list(map(tuple, cues)) == EXPECTED


@pytest.mark.parametrize("format", ["srt", "vtt"])
def test_subtitles_imply_shots(command, toy_model, tmp_path, format):
    video = show(tmp_path / "a.mp4", CAR, FROG)
    done = command("caption", video, "--model", toy_model, "--format", format)
    (path := tmp_path / f"a.{format}").write_text(done.stdout)
    assert list(read_by_ffmpeg(path)) == [(0, 2, CAR), (2, 4, FROG)]
