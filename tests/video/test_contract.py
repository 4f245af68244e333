"""However footage is saved, it gives the same frames and the same times."""

import numpy as np
import pytest
from synthetic import FPS, ORDINARY, SECONDS, scene

from clipsay.video import Sampling, duration, sample, shots

FILM = scene(0)
SIDE = 48


@pytest.fixture(scope="module", params=ORDINARY)
def saved(request, tmp_path_factory):
    """A file, and the time of each frame in it."""
    way = ORDINARY[request.param]
    path = way.save(tmp_path_factory.mktemp("saved"), FILM)
    return path, way.settings.get("times", np.arange(SECONDS * FPS) / FPS)


def assert_shows(pixels, instants, times, early=0):
    originals = np.stack([FILM(time, SIDE * 4, SIDE * 4) for time in times])
    originals = originals.reshape(-1, SIDE, 4, SIDE, 4, 3).mean(axis=(2, 4))
    for frame, instant in zip(pixels, instants, strict=True):
        errors = np.abs(originals - frame).mean(axis=(1, 2, 3))
        first, last = np.searchsorted(times, [instant - early, instant + 1e-6], side="right") - 1
        assert (first if early else last) <= errors.argmin() <= last
        assert errors.min() < 4


def test_the_whole_video(saved):
    path, times = saved
    sampling = Sampling(7, SIDE)
    footage = sample(path, [sampling])
    assert (footage.start, footage.end) == pytest.approx((0, SECONDS), abs=0.002)
    assert footage.warning is None
    assert footage.frames[sampling].times == pytest.approx((np.arange(7) + 0.5) * 2 / 7, abs=0.002)
    assert_shows(footage.frames[sampling].pixels, footage.frames[sampling].times, times)
    assert duration(path) == footage.end


@pytest.mark.parametrize("start", [0.8, 1.0, 1.3])
def test_a_span(saved, start):
    path, times = saved
    sampling = Sampling(2, SIDE)
    footage = sample(path, [sampling], start, start + 0.6)
    assert (footage.start, footage.end) == (start, start + 0.6)
    assert_shows(footage.frames[sampling].pixels, [start + 0.15, start + 0.45], times)


def test_one_take_is_one_shot(saved):
    path, times = saved
    sampling = Sampling(4, SIDE)
    [shot] = shots(path, [sampling])
    assert (shot.start, shot.end) == pytest.approx((0, SECONDS), abs=0.002)
    assert shot.warning is None
    # Shots look at every tenth of a second, which is 0.05 s before each of these moments.
    assert_shows(shot.frames[sampling].pixels, [0.25, 0.75, 1.25, 1.75], times, early=0.049)
