"""Which frames are taken, and what they cost."""

import subprocess
import sys

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from synthetic import DOG, INTRA_REFRESH, SIZE, dog, scene, write

from clipsay.errors import VideoError
from clipsay.video import Sampling, duration, sample, sample_arrays, shots
from clipsay.video.reading import Reader

QUICK = settings(derandomize=True, max_examples=25, deadline=None)
REFRESHED = ["refresh.mp4", "refresh.mkv", "refresh.ts"]


def decode_all(path):
    with av.open(path) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def nearest(frames, originals):
    originals = np.asarray(originals, float)
    return [int(np.abs(originals - frame).mean(axis=(1, 2, 3)).argmin()) for frame in frames]


def numbered(time, width, height):
    """At 30 frames a second, two halves whose greys spell the frame's number in base 20."""
    halves = np.array(divmod(round(time * 30), 20), np.uint8) * 12
    return np.broadcast_to(halves.repeat(width // 2)[:, None], (height, width, 3))


def numbers(pixels):
    return (np.round(pixels[:, 0, [0, -1], 1] / 12) @ [20, 1]).astype(int).tolist()


@pytest.fixture(scope="module", params=["a.mp4", "a.mkv", "a.avi", "a.ts", "open.mp4", *REFRESHED])
def counting(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("counting") / request.param
    options = {"open": {"x264-params": "open-gop=1"}, "refresh": INTRA_REFRESH}.get(path.stem)
    return write(path, numbered, seconds=12, fps=30, size=(64, 32), keyframes=22, options=options)


@QUICK
@given(st.integers(1, 9), st.integers(1, 4), st.integers(0, 1100), st.integers(1, 1200))
def test_seeking_and_skipping_never_change_the_frame(counting, count, burst, start, length):
    start, end = start / 100, min(start + length, 1200) / 100
    sampling = Sampling(count, 8, burst)
    frames = sample(counting, [sampling], start, end).frames[sampling]
    instants = sampling.instants(start, end)
    assert ((start <= instants) & (instants < end)).all()
    # Matroska's clock has only milliseconds.
    assert (np.floor((instants - 5e-4) * 30) <= numbers(frames.pixels)).all()
    assert (numbers(frames.pixels) <= np.floor((instants + 5e-4) * 30)).all()


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_at_a_low_rate_where_one_seek_lands_inside_the_last_ones_read_ahead(tmp_path, name):
    def slowed(time, *size):
        return numbered(time / 10, *size)

    path = write(tmp_path / name, slowed, seconds=40, fps=3, size=(64, 32), keyframes=9)
    for sampling in (Sampling(count, 8) for count in range(2, 20)):
        frames = sample(path, [sampling]).frames[sampling]
        assert numbers(frames.pixels) == np.floor(frames.times * 3 + 0.003).tolist()


def test_several_samplings_at_once(counting):
    moments, bursts = Sampling(3, 16), Sampling(2, 8, burst=3)
    frames = sample(counting, [moments, bursts]).frames
    assert frames[moments].pixels.shape == (3, 16, 16, 3)
    assert numbers(frames[moments].pixels) == [60, 180, 300]
    assert numbers(frames[bursts].pixels) == [86, 90, 93, 266, 270, 273]
    assert frames[bursts].times == pytest.approx([3, 9], abs=0.001)


def test_a_burst_stays_inside_its_span(counting):
    sampling = Sampling(4, 8, burst=5)
    taken = numbers(sample(counting, [sampling], 2, 3).frames[sampling].pixels)
    assert taken[:5] == [60, 63, 67, 71, 75]
    assert taken[-5:] == [75, 78, 82, 86, 89]


def test_real_footage_matches_a_plain_decode():
    sampling = Sampling(5, 64)
    pixels = sample(DOG, [sampling]).frames[sampling].pixels
    plain = sample_arrays(decode_all(DOG), [sampling]).frames[sampling].pixels
    assert nearest(pixels, plain) == [0, 1, 2, 3, 4]
    assert np.abs(pixels.astype(int) - plain).mean() < 2


def test_fine_detail_is_averaged_rather_than_aliased():
    stripes = np.zeros((1, 1080, 1920, 3), np.uint8)
    stripes[:, :, ::2] = 255
    sampling = Sampling(1, 224)
    pixels = sample_arrays(stripes, [sampling]).frames[sampling].pixels
    assert np.abs(pixels[:, :, 1:-1] - 127.5).max() < 6


def test_interlaced_motion_leaves_no_combs(tmp_path):
    def flicker(time, width, height):
        return np.full((height, width, 3), 200 if round(time * 20) % 2 else 50, np.uint8)

    path = write(tmp_path / "a.ts", flicker, interlaced=True, options={"x264-params": "tff=1"})
    sampling = Sampling(1, 32)
    assert sample(path, [sampling]).frames[sampling].pixels == pytest.approx(50, abs=4)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts"])
def test_a_single_frame(tmp_path, name):
    path = write(tmp_path / name, dog(), seconds=0.1)
    sampling = Sampling(3, 32, burst=2)
    for footage in (sample(path, [sampling]), *shots(path, [sampling])):
        assert (footage.start, footage.end) == pytest.approx((0, 0.1))
        assert np.abs(footage.frames[sampling].pixels - dog()(0, 32, 32).astype(int)).mean() < 5


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_picture_that_starts_after_the_sound_keeps_the_players_clock(tmp_path, name):
    footage = sample(write(tmp_path / name, delay=3, sound=5), [Sampling(1, 8)])
    assert (footage.start, footage.end) == pytest.approx((3, 5), abs=0.13)


def test_frames_that_an_edit_list_hides_are_not_shown(tmp_path):
    path = write(tmp_path / "a.mp4", numbered, seconds=4, fps=30, keyframes=250, delay=-2)
    sampling = Sampling(2, 8)
    footage = sample(path, [sampling])
    assert (footage.end, footage.warning) == (pytest.approx(2), None)
    assert numbers(footage.frames[sampling].pixels) == [75, 105]


def test_recordings_joined_byte_to_byte_play_one_after_the_other(tmp_path):
    parts = [write(tmp_path / f"{seed}.ts", scene(seed)).read_bytes() for seed in (1, 2)]
    (path := tmp_path / "both.ts").write_bytes(b"".join(parts))
    assert [shot.end for shot in shots(path, [])] == pytest.approx([2, 4])


@pytest.mark.parametrize("options", [None, INTRA_REFRESH])
def test_the_work_does_not_grow_with_the_length_that_is_skipped(tmp_path, options):
    def work(seconds):
        frame, steps = scene(0)(0, *SIZE), []
        path = write(tmp_path / "a.mp4", lambda *_: frame, seconds=seconds, options=options)
        Reader(lambda: steps.append(1)).sample(path, [Sampling(4, 8)])
        return len(steps)

    assert work(200) < 2 * work(20) < (400 if options else 200)


@pytest.mark.parametrize(
    ("start", "end", "cause"),
    [(5, None, "ends at 1.4 s"), (1, 1, "span"), (-1, 1, "span"), (float("nan"), 1, "span")],
)
def test_a_span_with_nothing_in_it(start, end, cause):
    with pytest.raises(VideoError, match=f"dog.mp4: .*{cause}"):
        sample(DOG, [Sampling(1, 8)], start, end)


def test_a_span_stops_with_the_video():
    assert sample(DOG, [Sampling(1, 8)], 1, 99).end == duration(DOG) == pytest.approx(41 / 30)


def test_arrays_are_sampled_by_time():
    sampling = Sampling(2, 8, burst=3)
    footage = sample_arrays([numbered(n / 30, 64, 32) for n in range(32)], [sampling], fps=8)
    assert (footage.start, footage.end) == (0, 4)
    assert numbers(footage.frames[sampling].pixels) == [7, 8, 9, 23, 24, 25]


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        ([], "none"),
        (None, "NoneType"),
        (np.zeros((8, 8, 3), np.uint8), "sequence of frames"),
        (np.zeros((2, 3, 8, 8), np.uint8), r"\(3, 8, 8\)"),
        (np.zeros((2, 8, 8, 3)), "float64"),
    ],
)
def test_wrong_arrays(frames, cause):
    with pytest.raises(VideoError, match=cause):
        sample_arrays(frames, [Sampling(1, 8)])


def test_a_process_that_uses_a_decoder_never_loads_pyav():
    script = (
        "import sys; from clipsay.video import Decoder, Sampling\n"
        "with Decoder() as decoder: decoder.sample(sys.argv[1], [Sampling(1, 8)])\n"
        "assert 'av' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, DOG], check=True)
