"""Footage in which nothing happens is one part, and whatever does happen gets its own."""

import tracemalloc

import numpy as np
import pytest
from PIL import Image, ImageDraw
from synthetic import dog, joined, scene, write

from clipsay.video import Sampling, shots

SIZE = (320, 180)
STREET = dog()(0, *SIZE)
NOISE = np.random.default_rng(0).normal(0, 6, (SIZE[1] + 64, SIZE[0] + 64, 3)).astype(np.int16)


def bounds(tmp_path, film, **settings):
    path = write(tmp_path / "a.mp4", film, size=SIZE, keyframes=50, **settings)
    return [0, *(part.end for part in shots(path, []))]


def noisy(frame, time):
    top, left = np.random.default_rng(round(time * 1000)).integers(64, size=2)
    return (frame + NOISE[top : top + SIZE[1], left : left + SIZE[0]]).clip(0, 255).astype(np.uint8)


def with_clock(frame, time, place=(6, 4), digits=0):
    minutes, seconds = divmod(time + 3590, 60)
    text = f"{9 + minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"[: 8 + digits]
    image = Image.fromarray(frame)
    ImageDraw.Draw(image).text(place, text, "white", font_size=13, stroke_width=1, stroke_fill=0)
    return np.asarray(image)


@pytest.mark.parametrize(
    "film",
    [
        lambda time, *_: noisy(STREET, time),
        lambda time, *_: with_clock(STREET, time),
        lambda time, *_: with_clock(noisy(STREET, time), time, place=(250, 160)),
        lambda time, *_: (STREET * (0.97 + 0.03 * np.sin(time))).astype(np.uint8),
    ],
    ids=["noise", "clock", "both", "flicker"],
)
def test_nothing_happens(tmp_path, film):
    assert bounds(tmp_path, film, seconds=40, fps=5) == pytest.approx([0, 40])


@pytest.mark.parametrize(("place", "digits"), [((6, 4), 4), ((130, 90), 0)])
def test_a_fast_or_central_clock_is_learnt_in_the_first_seconds(tmp_path, place, digits):
    found = bounds(tmp_path, lambda time, *_: with_clock(STREET, time, place, digits), seconds=40)
    assert found[-2] < 11
    assert len(found) <= 4


def test_ten_hours_at_one_frame_a_minute(tmp_path):
    def film(time, *_):
        return with_clock(noisy(STREET, time), time)

    times = np.arange(600) * 60.0
    assert bounds(tmp_path, film, times=times) == pytest.approx([0, times[-1]], abs=60)


@pytest.mark.parametrize(
    ("at", "top", "speed"), [(20, 120, 40), (2, 120, 40), (27, 120, 0), (13, 12, 25), (0, 120, 40)]
)
def test_a_distant_person_for_one_second_gets_a_part(tmp_path, at, top, speed):
    def film(time, *_):
        frame, left = STREET.copy(), 270 + round(speed * (time - at))
        if at <= time < at + 1:
            frame[top : top + 10, left : left + 4] = 20
        return with_clock(noisy(frame, time), time)

    expected = sorted({0, at, at + 1, 30})
    assert bounds(tmp_path, film, seconds=30, fps=5) == pytest.approx(expected, abs=0.21)


def test_each_part_shows_what_was_there_at_the_time(tmp_path):
    def film(time, *_):
        frame = STREET.copy()
        frame[100:130, 100:150] = 255 if time >= 20 else 0
        return frame

    path, sampling = write(tmp_path / "a.mp4", film, seconds=40, fps=2, size=SIZE), Sampling(3, 32)
    before, after = shots(path, [sampling])
    assert (before.end, after.after_cut) == (20, False)
    assert before.frames[sampling].pixels[:, 20, 12] == pytest.approx(0, abs=8)
    assert after.frames[sampling].pixels[:, 20, 12] == pytest.approx(255, abs=8)


def test_each_held_picture_is_a_shot(tmp_path):
    film = joined([scene(1), scene(2), scene(3)], 30)
    assert bounds(tmp_path, film, times=np.array([0, 30, 60, 61])) == pytest.approx(
        [0, 30, 60, 61.1]
    )


def test_memory_does_not_grow_with_the_length(tmp_path):
    def peak(seconds):
        path = write(tmp_path / "a.mp4", lambda *_: STREET, seconds=seconds, fps=2, size=SIZE)
        tracemalloc.start()
        assert len(list(shots(path, [Sampling(4, 128)]))) == 1
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(200) < 1.2 * peak(20)


def test_someone_passes_at_night(tmp_path):
    def film(time, *_):
        frame = STREET // 8 + 8
        frame[60:150, 100:130] += 13 if 12 <= time < 14 else 0
        return frame

    assert bounds(tmp_path, film, seconds=24, fps=5) == pytest.approx([0, 12, 14, 24], abs=0.21)


def written(frame, text):
    image = Image.fromarray(frame)
    ImageDraw.Draw(image).text((20, 160), text, "white", font_size=13)
    return np.asarray(image)


def test_a_new_subtitle_is_no_clock(tmp_path):
    lines = ["Nobody came to the house that winter.", "In the spring we sold it, and moved away."]
    film = lambda time, *_: written(STREET // 2, lines[int(time >= 12)])  # noqa: E731
    assert bounds(tmp_path, film, seconds=24, fps=5) == pytest.approx([0, 12, 24])


def test_slow_typing_is_no_clock(tmp_path):
    def film(time, *_):
        return written(STREET * 0 + 30, "$ " + "make all"[: max(int(time) - 10, 0)] + "|")

    assert any(11 <= bound <= 18 for bound in bounds(tmp_path, film, seconds=30, fps=5))


def test_a_bird_lands_among_leaves_that_never_rest(tmp_path):
    def film(time, *_):
        frame = STREET.copy()
        frame[70:95, 150:175] = 150
        frame[76:90:4, 153:172] += np.uint8(60 * (round(time * 5) % 2))
        if time >= 25:
            frame[75:90, 155:170] = 10
        return frame

    found = bounds(tmp_path, film, seconds=40, fps=5)
    assert [bound for bound in found if bound > 12] == pytest.approx([25, 40], abs=0.31)


def test_a_faint_animal_in_a_grainy_picture(tmp_path):
    grain = np.random.default_rng(1).integers(-9, 10, (120, 45, 80, 1)).repeat(4, 1).repeat(4, 2)

    def film(time, *_):
        frame = STREET // 2 + 70 + grain[round(time * 5)]
        frame[100:130, 100:150] -= 26 if 12 <= time < 14 else 0
        return frame.astype(np.uint8)

    assert bounds(tmp_path, film, seconds=24, fps=5) == pytest.approx([0, 12, 14, 24], abs=0.21)
