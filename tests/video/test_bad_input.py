"""Files that are no video, broken ones, and ones that ask too much."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from synthetic import BAD, patch, truncate, write, write_huge_gif, write_many_streams

from clipsay.errors import VideoError
from clipsay.video import Sampling, duration, sample, shots

SAMPLING = Sampling(4, 16)
INDEX_FIRST = {"muxer_options": {"movflags": "faststart"}}
DOWNLOADS = {
    "a.mp4": INDEX_FIRST,
    "fragments.mp4": {"muxer_options": {"movflags": "frag_keyframe+empty_moov"}},
    "a.mkv": {},
    "a.webm": {"codec": "libvpx-vp9"},
    "a.avi": {},
    "a.flv": {},
    "a.ts": {},
}


def packet_places(path):
    with av.open(path) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


@pytest.mark.parametrize("kind", BAD)
def test_one_line_names_the_file_and_the_cause(tmp_path, kind):
    path = BAD[kind].save(tmp_path)
    for read in (duration, lambda p: sample(p, [SAMPLING]), lambda p: list(shots(p, [SAMPLING]))):
        with pytest.raises(VideoError) as caught:
            read(path)
        name, cause = str(caught.value).split(": ", 1)
        assert name == str(path)
        assert BAD[kind].cause in cause
        assert "\n" not in cause


def test_a_named_pipe_is_refused_rather_than_waited_on(tmp_path):
    os.mkfifo(tmp_path / "a.mp4")
    with pytest.raises(VideoError, match="not a regular file"):
        duration(tmp_path / "a.mp4")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("https://example.invalid/a.mp4", "is a URL"),
        ("rtsp://camera.invalid:554/live", "is a URL"),
        ("-", "standard input"),
        ("/dev/stdin", "standard input"),
    ],
)
@pytest.mark.parametrize("given", [str, Path])
def test_a_url_and_standard_input_are_called_what_they_are(name, cause, given):
    with pytest.raises(VideoError, match=f"^{name}: {cause}"):
        duration(given(name))


@pytest.mark.parametrize("name", DOWNLOADS)
def test_a_truncated_download_is_read_as_far_as_it_goes(tmp_path, name):
    path = write(tmp_path / name, seconds=6, **DOWNLOADS[name])
    whole = sample(path, [SAMPLING], 0, 2)
    place, size = packet_places(path)[30]
    path.write_bytes(path.read_bytes()[: place + size // 2])
    for footage in (sample(path, [SAMPLING]), list(shots(path, [SAMPLING]))[-1]):
        assert footage.end == pytest.approx(3, abs=0.35)
        assert f"stops at {footage.end:.1f} s" in footage.warning
    intact = sample(path, [SAMPLING], 0, 2)
    assert intact.warning is None
    assert (intact.frames[SAMPLING].pixels == whole.frames[SAMPLING].pixels).all()


def test_a_download_that_reserved_its_space(tmp_path):
    path = write(tmp_path / "a.mp4", seconds=6, **INDEX_FIRST)
    place, _ = packet_places(path)[36]
    patch(path, place, bytes(path.stat().st_size - place))
    assert "stops at 3.6 s" in sample(path, [SAMPLING]).warning


@pytest.mark.parametrize("filler", [b"\xff", b"\0"])
def test_damage_midway_is_passed_over_and_reported(tmp_path, filler):
    path = write(tmp_path / "a.mp4", seconds=6)
    place, size = packet_places(path)[24]
    patch(path, place, filler * size)
    [shot] = shots(path, [SAMPLING])
    assert shot.end == pytest.approx(6)
    assert "near 2.4 s" in shot.warning


@pytest.fixture(scope="module", params=DOWNLOADS)
def intact(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("intact") / request.param
    return write(path, size=(48, 32), **DOWNLOADS[path.name])


@settings(derandomize=True, max_examples=25, deadline=None)
@given(seed=st.integers(0, 10**6), share=st.sampled_from([0.1, 0.5, 0.9, 1]))
def test_any_damage_gives_frames_or_a_video_error(intact, seed, share):
    data, rng = np.fromfile(intact, np.uint8), np.random.default_rng(seed)
    data[rng.integers(len(data), size=8)] = rng.integers(256, size=8)
    data.tofile(path := intact.with_stem("damaged"))
    try:
        results = [sample(truncate(path, share), [SAMPLING]), next(shots(path, [SAMPLING]))]
    except VideoError:
        return
    for footage in results:
        assert 0 <= footage.start < footage.end
        assert footage.frames[SAMPLING].pixels.shape == (4, 16, 16, 3)


PLAYLISTS = [
    "ffconcat version 1.0\nfile '{}'\n",
    "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{}\n#EXT-X-ENDLIST\n",
]


@pytest.mark.parametrize("name", ["list.mp4", "list.m3u8", "list.ffconcat"])
@pytest.mark.parametrize("playlist", PLAYLISTS, ids=["concat", "HLS"])
def test_a_playlist_opens_no_other_file_and_no_url(tmp_path, name, playlist):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/other.ts"
        for target in (write(tmp_path / "other.ts").name, url):
            (tmp_path / name).write_text(playlist.format(target))
            with pytest.raises(VideoError, match="playlist"):
                sample(tmp_path / name, [SAMPLING])
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


UNDER_A_CAP = """
import resource, sys
from clipsay.errors import VideoError
from clipsay.video import Sampling, sample
sample(sys.argv[1], [Sampling(1, 8)])
with open("/proc/self/statm") as file:
    cap = int(file.read().split()[0]) * resource.getpagesize() + 100 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in sys.argv[2:]:
    try:
        sample(path, [Sampling(1, 8)])
    except VideoError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space through /proc")
def test_files_past_the_limits_are_refused_under_a_memory_cap(tmp_path):
    refused = {
        write_huge_gif(tmp_path / "a.gif", 16_000): "16000x16000 is over the limit",
        write_many_streams(tmp_path / "some.mp4", 600): "500",  # Counted, or out of memory.
        write_many_streams(tmp_path / "many.mp4", 2000): "more than 500 streams",
    }
    command = [sys.executable, "-c", UNDER_A_CAP, write(tmp_path / "a.mp4"), *refused]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    for line, cause in zip(lines, refused.values(), strict=True):
        assert cause in line.partition(": ")[2]
    with pytest.raises(VideoError, match="600 streams, over the limit of 500"):
        sample(tmp_path / "some.mp4", [SAMPLING])
