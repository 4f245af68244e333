"""What is read is what a player shows: which track, for how long, and in which colours."""

import av
import numpy as np
import pytest
from av.stream import Disposition
from hypothesis import given, settings
from hypothesis import strategies as st
from synthetic import SIZE, joined, patch, scene, write

from clipsay.video import Sampling, duration, sample, shots
from clipsay.video.h264 import Entry, entry_at

ONE = Sampling(1, 32)
SLIDES = joined([scene(1), scene(2), scene(3)], 20)
RARELY = np.array([0, 20, 40])


def seen(path, start=None, end=None):
    return sample(path, [ONE], start, end).frames[ONE].pixels[0].astype(int)


def flat(*colour):
    return lambda time, width, height: np.full((height, width, len(colour)), colour, np.uint8)


def write_tracks(path, tracks):
    """Each track is a film, its size, its number of frames and whether it is a default."""
    with av.open(path, "w") as container:
        streams = [container.add_stream("mpeg4", 10, width=w, height=h) for _, (w, h), *_ in tracks]
        for stream, (*_, is_default) in zip(streams, tracks, strict=True):
            stream.disposition = Disposition.default if is_default else Disposition(0)
        for stream, (film, size, count, _) in zip(streams, tracks, strict=True):
            for _ in range(count):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(film(0, *size), "rgb24")))
            container.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("name", "frames", "is_default"),
    [("a.mp4", 30, False), ("a.mkv", 30, False), ("a.mp4", 2, True)],
)
def test_a_larger_track_is_not_the_video(tmp_path, name, frames, is_default):
    tracks = [
        (flat(0, 0, 200), (128, 96), frames, is_default),
        (flat(200, 0, 0), (64, 48), 20, True),
    ]
    path = write_tracks(tmp_path / name, tracks)
    assert seen(path)[0, 0] == pytest.approx([200, 0, 0], abs=4)
    assert duration(path) == pytest.approx(2)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_a_held_last_frame_lasts_as_long_as_the_sound(tmp_path, name):
    path = write(tmp_path / name, SLIDES, times=RARELY, sound=60, options={"bf": "0"})
    assert duration(path) == pytest.approx(60, abs=0.3)
    assert np.abs(seen(path, 45) - SLIDES(40, 32, 32)).mean() < 4
    last = list(shots(path, [ONE]))[-1]
    assert (last.end, last.warning) == (duration(path), None)


def test_a_held_frame_in_a_transport_stream_is_no_splice(tmp_path):
    path = write(tmp_path / "a.ts", SLIDES, times=RARELY, keyframes=2, options={"bf": "0"})
    assert duration(path) == pytest.approx(40.1)


def test_a_recording_that_was_joined_on_later_is_a_splice(tmp_path):
    parts = [write(tmp_path / f"{n}.ts", scene(n), delay=100 * n).read_bytes() for n in (1, 2)]
    (path := tmp_path / "both.ts").write_bytes(b"".join(parts))
    assert duration(path) == pytest.approx(4)


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt"),
    [
        ("a.mov", "qtrle", "argb"),
        ("a.mov", "prores_ks", "yuva444p10le"),
        ("a.apng", "apng", "rgba"),
        ("a.webm", "libvpx-vp9", "yuva420p"),
    ],
)
@pytest.mark.parametrize(("subject", "backdrop"), [(0, 255), (255, 0)])
def test_what_is_transparent_is_not_seen(tmp_path, name, codec, pix_fmt, subject, backdrop):
    def film(time, width, height):
        frame = np.dstack([scene(0)(time, width, height), np.zeros((height, width), np.uint8)])
        frame[:, : width // 2] = [subject] * 3 + [255]
        return frame

    pixels = seen(write(tmp_path / name, film, seconds=0.5, codec=codec, pix_fmt=pix_fmt))
    assert pixels[:, :14] == pytest.approx(subject, abs=4)
    assert pixels[:, 18:] == pytest.approx(backdrop, abs=4)


@pytest.mark.parametrize(("tag", "value"), [("color_trc", 18), ("colorspace", 8)])
def test_nor_is_it_seen_in_hlg_or_ycgco(tmp_path, tag, value):
    pixels = np.full((32, 32, 4), [0, 200, 0, 0], np.uint8)
    pixels[:, :16] = [0, 0, 0, 255]
    with av.open(path := tmp_path / "a.mkv", "w") as container:
        stream = container.add_stream("ffv1", 10, width=32, height=32, pix_fmt="yuva444p")
        setattr(stream.codec_context, tag, value)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgba")) + stream.encode())
    assert seen(path)[:, :14] == pytest.approx(0, abs=4)
    assert seen(path)[:, 18:] == pytest.approx(255, abs=4)


def test_an_avi_that_leaves_its_fourth_byte_at_zero_is_opaque(tmp_path):
    path = write(tmp_path / "a.avi", flat(200, 0, 0, 0), codec="rawvideo", pix_fmt="bgra")
    assert seen(path)[0, 0].tolist() == [200, 0, 0]


@pytest.mark.parametrize("matrix", [0, *range(2, 8), *range(9, 18)])
def test_any_colour_tag_decodes(tmp_path, matrix):
    path = write(tmp_path / "a.mkv", flat(90, 90, 90), seconds=0.1, codec="ffv1", matrix=matrix)
    assert seen(path) == pytest.approx(90, abs=3)


@pytest.mark.parametrize(
    ("size", "green"),
    [((1280, 720), (0, 255, 0)), ((720, 1280), (0, 255, 0)), ((720, 576), (20, 255, 9))],
)
def test_untagged_hd_is_bt709_and_smaller_video_bt601(tmp_path, size, green):
    """BT.709's pure green is Y 173, Cb 42, Cr 26."""
    pixels = size[0] * size[1]
    planes = bytes([173] * pixels + [42] * (pixels // 4) + [26] * (pixels // 4))
    header = "YUV4MPEG2 W{} H{} F10:1 Ip C420jpeg\nFRAME\n".format(*size).encode()
    (path := tmp_path / "a.y4m").write_bytes(header + planes)
    assert seen(path)[0, 0] == pytest.approx(green, abs=2)


def test_an_index_that_calls_every_frame_a_keyframe_is_not_believed(tmp_path):
    film = joined([scene(1), scene(2)], 2)
    path = write(tmp_path / "a.mp4", film, seconds=4, keyframes=99, options={"bf": "0"})
    table = path.read_bytes().index(b"stss")
    patch(path, table, b"free")  # With no table of keyframes, MP4 says that all frames are.
    assert np.abs(seen(path, 3, 3.05) - film(3, *SIZE)[1::3, 2::5]).mean() < 4


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from([b"\1", b"\5", b"\6"]), st.binary(max_size=12), st.booleans())
def test_any_bytes_are_some_kind_of_entry(kind, body, has_lengths):
    before = (1 + len(body)).to_bytes(4) if has_lengths else b"\0\0\1"
    entry = entry_at(before + kind + body, b"\1\0\0\0\xff" if has_lengths else None)
    assert entry is Entry.AT_ONCE if kind == b"\5" else entry in Entry
