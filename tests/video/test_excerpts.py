"""Clips hold their own frames and sound, and nothing of their neighbours'."""

import av
import numpy as np
import pytest
from synthetic import ORDINARY, SIZE, TRANSITIONS, dog, joined, scene, transition, write

from clipsay.video.reading import Reader

READER = Reader()
A, B, C = scene(1), scene(2), scene(3)


def spans(path, shortest=0.0, longest=99.0):
    found = READER.excerpts(path, shortest, longest).found
    return [(round(e.start * e.rate), round(e.end * e.rate)) for e in found]


def cut(path, shortest=0.0, longest=99.0):
    found = READER.excerpts(path, shortest, longest).found
    jobs = [(excerpt, path.with_name(f"clip{n}.mp4")) for n, excerpt in enumerate(found)]
    return list(READER.write_excerpts(path, jobs))


def stored_frames(clip):
    """As a trainer reads them: with no regard for rotation, aspect or time."""
    with av.open(clip) as container:
        return np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])


def by_frame(*shots, fps=30):
    """Each shot is a film and a number of frames."""
    films = [film for film, frames in shots for _ in range(frames)]
    return lambda time, *size: films[round(time * fps)](time, *size)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts"])
def test_every_frame_is_in_its_own_shots_clip(tmp_path, name):
    film = by_frame((A, 37), (B, 41), (C, 32))
    path = write(tmp_path / name, film, seconds=110 / 30, fps=30, keyframes=25)
    clips = list(map(stored_frames, cut(path)))
    assert list(map(len, clips)) == [37, 41, 32]
    originals = np.stack([film(n / 30, *SIZE)[::4, ::4] for n in range(110)]).astype(int)
    frames = np.concatenate(clips)[:, ::4, ::4]
    assert [np.abs(originals - each).sum((1, 2, 3)).argmin() for each in frames] == [*range(110)]


@pytest.mark.parametrize("kind", sorted(ORDINARY.keys() - {"4K"}))
def test_however_it_was_saved_a_clip_shows_what_a_player_would(tmp_path, kind):
    way = ORDINARY[kind]
    [clip] = cut(way.save(tmp_path, A))
    frames = stored_frames(clip)
    width, height = way.settings["size"] if kind == "portrait" else SIZE
    assert frames.shape[1:3] == (height, width)
    assert "times" in way.settings or len(frames) == 20
    assert np.abs(frames[0] - A(0, width, height).astype(int)).mean() < (10 if kind == "GIF" else 5)
    with av.open(clip) as container:
        assert container.duration / av.time_base == pytest.approx(2, abs=0.15)
        assert next(container.decode(video=0)).rotation == 0
        assert container.streams.video[0].sample_aspect_ratio in (None, 1)
        assert bool(container.streams.audio) == ("sound" in way.settings)


@pytest.mark.parametrize("kind", TRANSITIONS)
def test_no_clip_holds_part_of_a_transition(tmp_path, kind):
    path = write(tmp_path / "a.mp4", transition(kind, A, dog(), 2, 3), seconds=5, fps=25)
    (start, before), (after, end) = spans(path)
    assert (start, end) == (0, 125)
    assert 25 < before <= 51
    assert 75 <= after < 100


def test_an_effect_of_no_known_kind_is_left_out(tmp_path):
    def film(time, *size):
        """Each scene whirls, and one gives way to the other in a new place in every frame."""
        if not 2 < time < 3.5:
            return (A if time <= 2 else dog())(time, *size)
        rng = np.random.default_rng(round(time * 10))
        is_new = (rng.random((4, 4, 1)) < (time - 2) / 1.5).repeat(24, 0).repeat(40, 1)
        return np.roll(np.where(is_new, dog()(time, *size), A(time, *size)), rng.integers(99), 1)

    (_, before), (after, _) = spans(write(tmp_path / "a.mp4", film, seconds=6), 1)
    assert 10 <= before <= 21
    assert 35 <= after <= 46


@pytest.mark.parametrize("blank", [0, 255])
def test_a_cut_to_a_blank_and_a_quick_fade_from_it(tmp_path, blank):
    def film(time, *size):
        if time < 2.02:
            return A(time, *size)
        done = np.clip((time - 2.04) / 0.4, 0, 1)
        return (blank + done * (dog()(time, *size) - float(blank))).astype(np.uint8)

    (_, before), (after, _) = spans(write(tmp_path / "a.mp4", film, seconds=4, fps=30), 1)
    assert before == 61
    assert 73 <= after <= 80


def test_frames_that_mix_two_shots_are_left_out(tmp_path):
    film = transition("dissolve", A, dog(), 44 / 30, 47 / 30)
    (_, before), (after, _) = spans(write(tmp_path / "a.mp4", film, seconds=3, fps=30))
    assert 30 <= before <= 45
    assert 47 <= after <= 62


@pytest.mark.parametrize("returns_to", [A, C])
def test_a_shot_of_a_few_frames_is_in_no_other_clip(tmp_path, returns_to):
    film = by_frame((A, 40), (dog(), 5), (returns_to, 40), (dog(), 2))
    path = write(tmp_path / "a.mp4", film, seconds=87 / 30, fps=30)
    assert spans(path, 1) == [(0, 40), (45, 85)]
    assert READER.excerpts(path, 1, 99).too_short == 2


def test_a_flash_ends_no_clip_and_black_gives_none(tmp_path):
    flash, black = (lambda *at: A(*at) | np.uint8(240)), (lambda *at: A(*at) * 0)
    film = by_frame((A, 30), (flash, 3), (A, 30), (black, 45))
    path = write(tmp_path / "a.mp4", film, seconds=108 / 30, fps=30)
    assert (spans(path), READER.excerpts(path, 0, 99).black) == ([(0, 63)], 1)


@pytest.mark.parametrize(
    ("shortest", "longest", "frames", "too_short"),
    [
        (1, 7, [70], 0),
        (1, 3, [23, 23, 24], 0),
        (3, 3, [30, 30], 1),
        (7.1, 9, [], 1),
        (7, 7, [70], 0),
    ],
)
def test_lengths(tmp_path, shortest, longest, frames, too_short):
    excerpts = READER.excerpts(write(tmp_path / "a.mp4", seconds=7), shortest, longest)
    assert ([each.frames for each in excerpts.found], excerpts.too_short) == (frames, too_short)


def test_held_pictures_keep_their_lengths(tmp_path):
    path = write(tmp_path / "a.mkv", joined([A, B, C], 6), times=np.array([0, 6, 12]), sound=18)
    for clip, film, time in zip(cut(path), [A, B, C], [0, 6, 12], strict=True):
        assert np.abs(stored_frames(clip) - film(time, *SIZE).astype(int)).mean() < 4
        assert READER.duration(clip) == pytest.approx(6, abs=0.2)


def beeps(*times):
    """A tone for a tenth of a second from each of these."""
    return lambda t: np.sin(2000 * np.pi * t) * sum((at <= t) & (t < at + 0.1) for at in times) / 2


def onsets(clip):
    with av.open(clip) as container:
        rate = container.streams.audio[0].rate
        samples = np.hstack([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    loud = np.flatnonzero(np.abs(samples) > 0.1) / rate
    return loud[np.diff(loud, prepend=-1) > 0.05].tolist()


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("a.mp4", {}),
        ("a.mkv", {"sound_codec": "flac"}),
        ("a.mov", {"sound_codec": "pcm_s16le", "layout": "5.1"}),
        ("a.webm", {"codec": "libvpx", "sound_codec": "libopus"}),
    ],
)
def test_the_sound_stays_with_its_picture(tmp_path, name, settings):
    tone = beeps(0.5, 1.85, 2.3, 5.5)
    path = write(tmp_path / name, joined([A, B, C], 2), seconds=6, sound=6, tone=tone, **settings)
    heard = [onsets(clip) for clip in cut(path)]
    assert heard == [pytest.approx(each, abs=0.012) for each in ([0.5, 1.85], [0.3], [1.5])]


def test_the_sound_of_recordings_that_were_joined(tmp_path):
    parts = [write(tmp_path / "part.ts", f, sound=2, tone=beeps(1)).read_bytes() for f in (A, B)]
    (path := tmp_path / "both.ts").write_bytes(b"".join(parts))
    assert [onsets(clip) for clip in cut(path)] == [pytest.approx([1], abs=0.03)] * 2
