"""Where a video is cut, and where it is not."""

import tracemalloc

import numpy as np
import pytest
from PIL import Image, ImageDraw
from synthetic import TRANSITIONS, dog, joined, scene, transition, write

from clipsay.video import Sampling, sample, shots
from clipsay.video.reading import Reader

SCENES = [scene(1), dog(), scene(2), scene(3)]
TINY = (64, 48)


def bounds(path, start=None, end=None):
    parts = list(shots(path, [], start, end))
    assert [part.end for part in parts[:-1]] == [part.start for part in parts[1:]]
    return [parts[0].start, *(part.end for part in parts)]


def pan(time, width, height):
    left = round(time * width * 0.7)
    return np.hstack([dog()(0, width * 2, height)] * 2)[:, left : left + width]


@pytest.mark.parametrize("fps", [3, 10, 30, 60])
def test_cuts_are_found_at_any_rate(tmp_path, fps):
    path = write(tmp_path / "a.mp4", joined(SCENES, 1), seconds=4, fps=fps, size=TINY)
    assert bounds(path) == pytest.approx([0, 1, 2, 3, 4], abs=0.01)
    assert [part.after_cut for part in shots(path, [])] == [False, True, True, True]


def test_a_cut_at_a_keyframe_is_found_to_the_frame(tmp_path):
    film = joined(SCENES, 37 / 30)
    path = write(tmp_path / "a.mp4", film, seconds=2, fps=30, size=TINY, keyframes=37)
    assert bounds(path) == pytest.approx([0, 37 / 30, 2])


def test_each_shot_holds_only_its_own_frames(tmp_path):
    path = write(tmp_path / "a.mp4", joined(SCENES, 1.5), seconds=4.5)
    samplings = [Sampling(4, 24), Sampling(3, 16, burst=8)]
    parts = list(shots(path, samplings))
    assert len(parts) == 3
    for part in parts:
        alone = sample(path, samplings, part.start, part.end)
        for sampling in samplings:
            assert (part.frames[sampling].pixels == alone.frames[sampling].pixels).all()
            assert (part.frames[sampling].times == alone.frames[sampling].times).all()


def test_cuts_between_wide_black_bars(tmp_path):
    def upright_phone(time, width, height):
        return np.pad(joined(SCENES, 1)(time, 50, height), [(0, 0), (55, 55), (0, 0)])

    assert bounds(write(tmp_path / "a.mp4", upright_phone)) == pytest.approx([0, 1, 2])


@pytest.mark.parametrize(
    "film",
    [
        pan,
        lambda time, *size: pan(int(time * 3) / 3, *size),
        lambda time, *size: dog()(time, *size) | np.uint8(240 if 0.95 < time < 1.15 else 0),
        lambda time, *size: dog()(time, *size) * 0,
        lambda time, *size: (dog()(0, *size) * np.clip(1.5 - time, 0.4, 1)).astype(np.uint8),
    ],
    ids=["fast pan", "pan with repeated frames", "flash", "black", "lights dimmed"],
)
def test_what_is_not_a_cut(tmp_path, film):
    assert bounds(write(tmp_path / "a.mp4", film)) == pytest.approx([0, 2])


@pytest.mark.parametrize(
    ("seconds", "expected"), [(10.4, [0, 10.4]), (12, [0, 6, 12]), (33, [0, 10, 20, 26.5, 33])]
)
def test_long_takes_are_split(tmp_path, seconds, expected):
    path = write(tmp_path / "a.mp4", seconds=seconds, fps=5, size=TINY)
    assert bounds(path) == pytest.approx(expected)
    assert not any(part.after_cut for part in shots(path, []))


@pytest.mark.parametrize("kind", TRANSITIONS)
@pytest.mark.parametrize("length", [0.5, 2])
def test_a_transition_starts_one_shot_and_is_in_neithers_frames(tmp_path, kind, length):
    films = scene(1), dog()
    path = write(tmp_path / "a.mp4", transition(kind, *films, 3, 3 + length), seconds=6 + length)
    sampling = Sampling(12, 16)
    parts = list(shots(path, [sampling]))
    assert [part.after_cut for part in parts] == [False, True]
    assert 3 <= parts[1].start <= 3 + length
    for part, film in zip(parts, films, strict=True):
        own = np.stack([film(time, 160, 96) for time in np.arange(0, 4, 0.1)])
        own = own.reshape(-1, 16, 6, 16, 10, 3).mean((2, 4))
        for frame in part.frames[sampling].pixels:
            assert np.abs(own - frame).mean((1, 2, 3)).min() < 8


@pytest.mark.parametrize("kind", ["push", "wipe", "wipe upwards"])
def test_a_seam_is_found_however_the_scenes_move(tmp_path, kind):
    def other(time, *size):
        return 255 - pan(time, *size)[::-1, ::-1]

    path = write(tmp_path / "a.mp4", transition(kind, pan, other, 1, 3), seconds=4)
    assert bounds(path) == pytest.approx([0, 2, 4], abs=0.5)


def test_fading_in_and_out_parts_nothing(tmp_path):
    def film(time, *size):
        return (dog()(time, *size) * np.clip(min(time - 0.4, 4.6 - time), 0, 1)).astype(np.uint8)

    assert bounds(write(tmp_path / "a.mp4", film, seconds=5)) == [0, 5]


def slide(title, *points):
    image = Image.new("RGB", (320, 180), "white")
    draw = ImageDraw.Draw(image)
    draw.text((20, 10), title, "navy", font_size=26)
    draw.text((20, 55), "\n".join(points), "black", font_size=16)
    return lambda *_: np.asarray(image)


SLIDES = [
    slide("Apples", "Red and green", "Picked in autumn"),
    slide("Apples", "Red and green", "Picked in autumn", "Kept all winter"),
    slide("Trains", "Fast lines between cities", "Sleepers", "Freight at night"),
]


@pytest.mark.parametrize("times", [None, np.array([0, 2, 4, 5.9])])
def test_a_new_slide_starts_a_shot_and_a_new_point_does_not(tmp_path, times):
    path = write(tmp_path / "a.mkv", joined(SLIDES, 2), seconds=6, size=(320, 180), times=times)
    assert bounds(path) == pytest.approx([0, 4, 6])


def test_slides_that_dissolve(tmp_path):
    film = transition("dissolve", *SLIDES[1:], 2, 2.7)
    path = write(tmp_path / "a.mp4", film, seconds=5, size=(320, 180))
    assert bounds(path) == pytest.approx([0, 2.35, 5], abs=0.3)


def test_a_span(tmp_path):
    path = write(tmp_path / "a.mp4", joined(SCENES, 2), seconds=8, size=TINY)
    assert bounds(path, 3.05, 7) == pytest.approx([3.05, 4, 6, 7])


def test_shots_come_as_they_end_and_in_constant_memory(tmp_path):
    path = write(tmp_path / "a.mp4", joined([scene(1), scene(2)], 2), seconds=80, size=TINY)
    steps, seen = [], []
    tracemalloc.start()
    for _ in Reader(lambda: steps.append(None)).shots(path, [Sampling(1, 8)]):
        seen.append((len(steps), tracemalloc.get_traced_memory()[0]))
    tracemalloc.stop()
    assert len(seen) == 40
    assert seen[0][0] < 150  # of 800 frames
    assert seen[-1][0] < 900  # each decoded once
    assert seen[30][1] - seen[5][1] < 100_000
