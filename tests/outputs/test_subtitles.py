"""Our cues, as FFmpeg's parsers and a browser's read them."""

import html
import json
import re
import shutil
import subprocess
from itertools import accumulate, pairwise
from urllib.parse import quote

import av
import pytest
from footage import CAR, FROG, WHALE, show
from hypothesis import given, settings
from hypothesis import strategies as st

import clipsay

TEXTS = [
    "A dog is running.",
    "A <i>man</i> & a <font color=red>cat &amp; <00:00:01.000>",
    r"{\an8}Braces, {y:b} and \N",
    "Two\n\n2\n00:00:09,000 --> 00:00:10,000\nlines",
    "Un café, 犬",
]
STARTS = [0, 0.9996, 59.5, 3599.9999, 36_000.25, 36_002]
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


def unwrapped(text):
    """A line break is \\N in ASS. One that was typed has a word joiner in it."""
    return text.replace(r"\N", " ").replace("\N{WORD JOINER}", "")


def read_by_ffmpeg(path):
    """It decodes to ASS, so markup that it obeyed shows as a changed text."""
    with av.open(path) as container:
        for packet in container.demux():
            if packet.size:
                [cue] = packet.decode()
                text = cue.ass.decode().split(",", 8)[8]
                times = packet.pts, packet.pts + packet.duration
                yield (
                    *(float(time * packet.time_base) for time in times),
                    unwrapped(text).replace(r"\{{}", "{"),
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
    assert [(start, end, text.replace("\n", " ")) for start, end, text in cues] == EXPECTED


@pytest.mark.parametrize("format", ["srt", "vtt"])
def test_subtitles_imply_shots(command, toy_model, tmp_path, format):
    video = show(tmp_path / "a.mp4", CAR, FROG)
    done = command("caption", video, "--model", toy_model, "--format", format)
    (path := tmp_path / f"a.{format}").write_text(done.stdout)
    assert list(read_by_ffmpeg(path)) == [(0, 2, CAR), (2, 4, FROG)]


def shots(times, texts):
    spans = zip(pairwise(times), texts, strict=False)
    return [clipsay.Caption("a.mp4", *span, text, None, ()) for span, text in spans]


def cues_of(text):
    """Start and end in milliseconds, and lines."""
    for block in text.split("\n\n")[:-1]:
        _, times, *lines = block.split("\n")
        clocks = re.findall(r"(\d+):(\d+):(\d+),(\d+)", times)
        yield *((int(h) * 60 + int(m)) * 60_000 + int(s + ms) for h, m, s, ms in clocks), lines


def test_a_short_shot_takes_time_from_its_neighbour():
    text = clipsay.subtitles(shots([0, 0.4, 0.7, 5, 5.25], "ABCD"))
    assert list(cues_of(text)) == [(0, 1000, ["A", "B"]), (1000, 4250, ["C"]), (4250, 5250, ["D"])]


def test_lines_are_of_like_length():
    text = clipsay.subtitles(shots([0, 3], ["A white dog is lying on the floor by a door."]))
    assert list(cues_of(text)) == [(0, 3000, ["A white dog is lying on", "the floor by a door."])]


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.integers(0, 3000), min_size=1, max_size=12),
    st.text("ab犬 \n-", max_size=120),
)
def test_any_shots_give_readable_cues_and_lose_no_caption(lengths, filler):
    times = [time / 1000 for time in accumulate(lengths, initial=0)]
    captions = shots(times, (f"#{number}# {filler}" for number in range(len(lengths))))
    cues = list(cues_of(clipsay.subtitles(captions)))
    assert all(end - start >= 1000 for start, end, _ in cues)
    assert all(first[1] <= second[0] for first, second in pairwise(cues))
    assert all(0 < len(line) <= 42 for *_, lines in cues for line in lines)
    for number, caption in enumerate(captions):
        [(start, end)] = [cue[:2] for cue in cues if f"#{number}#" in " ".join(cue[2])]
        assert start - 1000 <= caption.start * 1000 <= end + 1000
    shown = "".join(line for *_, lines in cues for line in lines).replace(" ", "")
    assert shown == "".join("".join(caption.caption for caption in captions).split())


@pytest.mark.parametrize(
    ("results", "cause"),
    [
        ([*CAPTIONS, clipsay.Failure("a.mp4", "a.mp4: the decoder crashed")], "decoder crashed"),
        ([*CAPTIONS, clipsay.Caption("b.mp4", 0, 1, "A cat.", None, ())], "one video"),
        ("a.mp4", "expected Captions"),
        (None, "expected Captions"),
    ],
)
def test_what_is_not_one_videos_captions_is_refused(results, cause):
    with pytest.raises(clipsay.ClipsayError, match=cause):
        clipsay.subtitles(results)


def test_a_subtitlers_whole_job(command, toy_model, tmp_path):
    """A film with a flash in it, beside the dialogue's subtitles, as a player's parser reads it."""
    show(tmp_path / "Film (2020).mkv", *[CAR] * 4, WHALE, *[FROG] * 5, each=0.5)
    (dialogue := tmp_path / "Film (2020).srt").write_text("1\n00:00:00,000 --> 00:00:01,000\nHi.\n")
    arguments = "caption", tmp_path, "--model", toy_model, "-o", tmp_path
    command(*arguments, "--prefix", "Description: ")
    ours = tmp_path / "Film (2020).en.srt"
    assert list(read_by_ffmpeg(ours)) == [
        (0, 2, f"Description: {CAR}"),
        (2, 3, f"Description: {WHALE}"),
        (3, 5, f"Description: {FROG}"),
    ]
    assert [len(lines) for *_, lines in cues_of(ours.read_text())] == [2, 2, 2]
    assert dialogue.read_text().endswith("Hi.\n")
