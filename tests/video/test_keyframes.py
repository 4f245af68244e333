"""Which frames are chosen, and how the camera is said to move."""

import numpy as np
import pytest
from PIL import Image
from synthetic import dog, scene

from clipsay.video import sample_arrays
from clipsay.video.keyframes import KeyframeSampling

SAMPLING, FPS = KeyframeSampling(4, 128), 6
PHOTOGRAPH = Image.fromarray(dog()(0, 640, 360))


def keyframes(film, seconds=4):
    frames = [film(n / FPS) for n in range(seconds * FPS)]
    return sample_arrays(frames, [SAMPLING], FPS).frames[SAMPLING]


def view(across=0.0, down=0.0, zoom=1.0):
    """A window on the photograph, moved by shares of its own size."""
    centre, half = np.array([320 + 320 * across, 180 + 180 * down]), np.array([160, 90]) / zoom
    return np.array(PHOTOGRAPH.resize((160, 90), box=(*(centre - half), *(centre + half))))


@pytest.mark.parametrize(
    ("film", "camera"),
    [
        (lambda t: view(), "still"),
        (lambda t: view(across=0.2 * (t - 2)), "right"),
        (lambda t: view(across=-0.04 * t), "left"),
        (lambda t: view(down=0.1 * t), "down"),
        (lambda t: view(down=-0.1 * t), "up"),
        (lambda t: view(zoom=1 + 0.15 * t), "in"),
        (lambda t: view(zoom=1.6 - 0.15 * t), "out"),
        (lambda t: view(0.05 * np.sin(5 * t), 0.04 * np.cos(4 * t)), "unsteady"),
        (lambda t: scene(int(3 * t))(0, 160, 90), None),
    ],
)
def test_the_cameras_move_is_measured(film, camera):
    assert keyframes(film).camera == camera


def test_a_moving_subject_is_not_a_moving_camera():
    def film(time):
        frame, left = view(), int(25 * time)
        frame[20:80, left : left + 50] = scene(0)(0, 50, 60)
        return frame

    assert keyframes(film).camera == "still"


@pytest.mark.parametrize("at", [0, 7.5, 31, 59])
def test_one_second_of_a_minute_is_found(at):
    random = np.random.default_rng(0)

    def film(time):
        frame = (view() * (0.9 + time / 600) + random.normal(0, 3, (90, 160, 3))).clip(0, 255)
        if at <= time < at + 1:
            frame[50:70, 20:26] = 10
        return frame.astype(np.uint8)

    found = keyframes(film, 60)
    assert at <= found.times[found.foreground.argmax()] < at + 1


def test_blanks_are_named_and_passed_over():
    random = np.random.default_rng(0)
    gravel = random.integers(256, size=(90, 160, 3), dtype=np.uint8)
    films = [lambda: 0 * gravel, lambda: 0 * gravel + 200, lambda: random.permutation(gravel)]
    found = keyframes(lambda time: [*films, lambda: gravel][int(time)]())
    assert found.blanks[:3] == ("black", "blank", "noise")
    assert keyframes(lambda time: gravel).blanks == (None,) * 4
    assert keyframes(lambda time: view() * (time > 0.6)).blanks == (None,) * 4
