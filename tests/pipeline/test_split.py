"""From raw footage to what a video generator's trainer reads."""

import json
import shutil

import av
import pytest
from filelock import FileLock
from footage import CAR, FROG, WHALE, film, show
from synthetic import write

import clipsay
from clipsay.video import Decoder


@pytest.fixture(scope="module")
def model(toy_model):
    return clipsay.load_model(toy_model)


def captions(folder):
    texts = {path.stem: path.read_text().strip() for path in sorted(folder.glob("*.txt"))}
    assert [path.stem for path in sorted(folder.glob("*.mp4"))] == [*texts]
    return texts


def state(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.name: (path.stat().st_mtime_ns, path.read_bytes()) for path in files}


def test_the_whole_job(command, toy_model, tmp_path):
    def edited(time, *size):
        return film(CAR if time < 2.2 else WHALE if time < 2.8 else FROG)(time, *size)

    raw, clips = tmp_path / "raw", tmp_path / "clips"
    show(raw / "day 2" / "take.mov", WHALE, turn=90)
    write(raw / "take.mp4", edited, seconds=8.8, fps=25, size=(64, 48), sound=8.8)
    show(raw / "take.lrv", CAR, muxer="mp4")
    (raw / "broken.mp4").write_text("<html>")
    before = state(raw)

    options = ["--prefix", "ohwx, ", "--max-length", 4, "--exclude", "*.lrv", "--manifest"]
    done = command("split", raw, "--output", clips, "--model", toy_model, *options, status=1)
    assert "broken.mp4: a web page" in done.stderr
    assert "4 clips from 2 videos. Left out 1 shot shorter than 1 s." in done.stderr
    said = {"raw-take-001": CAR, "raw-take-002": FROG, "raw-take-003": FROG, "take-001": WHALE}
    assert captions(clips) == {name: f"ohwx, {text}" for name, text in said.items()}
    rows = json.loads((clips / "dataset.json").read_text())
    assert {row["media_path"][:-4]: row["caption"] for row in rows} == captions(clips)
    for row, frames in zip(rows, [20, 55, 75, 75], strict=True):
        with av.open(clips / row["media_path"]) as container:
            assert [(f.width, f.height) for f in container.decode(video=0)] == [(64, 48)] * frames
            assert len(container.streams.audio) == row["media_path"].startswith("raw")
    assert state(raw) == before


def test_a_rerun_does_only_what_is_missing(model, tmp_path, monkeypatch):
    show(tmp_path / "set" / "raw" / "a.mp4", CAR, FROG, WHALE)
    model.split(tmp_path / "set" / "raw", tmp_path / "set" / "clips")
    (tmp_path / "set").rename(tmp_path / "moved")
    raw, clips = (tmp_path / "moved" / "raw").rename(tmp_path / "footage"), tmp_path / "moved/clips"
    (clips / "a-001.txt").write_text("My own words.")
    (clips / "a-002.mp4").unlink()
    (clips / "a-003.txt").unlink()
    before = state(clips)
    monkeypatch.delattr(Decoder, "excerpts")
    made = clipsay.split(model, raw, clips)
    assert [(clip.start, clip.end, clip.caption) for clip in made.clips] == [
        (0, 2, "My own words."),
        (2, 4, FROG),
        (4, 6, WHALE),
    ]
    assert state(clips).items() > before.items()

    before = state(clips)
    model.split(raw, clips, prefix="x ")
    assert [*captions(clips).values()] == ["My own words.", f"x {FROG}", f"x {WHALE}"]
    assert all(before[name] == now for name, now in state(clips).items() if ".mp4" in name)


def test_a_run_that_was_stopped_is_finished(model, tmp_path, monkeypatch):
    video, clips = show(tmp_path / "a.mp4", CAR, FROG, WHALE), tmp_path / "clips"
    real = Decoder.write_excerpts

    def stopped(*given):
        yield next(real(*given))
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Decoder, "write_excerpts", stopped)
        with pytest.raises(KeyboardInterrupt):
            model.split(video, clips)
    assert [*state(clips)] == ["a-001.mp4"]
    assert not list(clips.glob("*.part"))
    with (clips / ".clipsay-split.jsonl").open("a") as journal:
        journal.write('\n{"file": "a-002.mp4", "dig')
    assert not model.split(video, clips).failures
    assert [*captions(clips).values()] == [CAR, FROG, WHALE]


def test_other_lengths_or_new_footage_leave_no_stale_clip(model, tmp_path):
    video, clips = show(tmp_path / "a.mp4", CAR, FROG), tmp_path / "clips"
    model.split(video, clips, max_length=1)
    assert len(captions(clips)) == 4
    model.split(video, clips)
    assert captions(clips) == {"a-001": CAR, "a-002": FROG}
    model.split(show(video, WHALE), clips)
    assert captions(clips) == {"a-001": WHALE}

    (clips / "a-001.txt").write_text("My own words.")
    before = state(clips)
    [failure] = model.split(video, clips, max_length=1).failures
    assert "a-001.txt: left alone: it was edited" in failure.error
    assert state(clips) == before


@pytest.mark.parametrize("name", ["a-002.mp4", "a-001.txt"])
def test_someone_elses_file_is_left_alone(model, tmp_path, name):
    videos = [show(tmp_path / "a.mp4", CAR, FROG), show(tmp_path / "b.mp4", WHALE)]
    (clips := tmp_path / "clips").mkdir()
    (clips / name).write_text("Not yours.")
    [failure] = model.split(videos, clips).failures
    assert f"{name}: left alone: clipsay did not write it" in failure.error
    assert sorted(state(clips)) == [name, "b-001.mp4", "b-001.txt"]
    assert (clips / name).read_text() == "Not yours."


@pytest.mark.parametrize("output", [".", "clips"])
def test_clips_among_the_inputs_are_not_split_again(model, tmp_path, output):
    show(tmp_path / "a.mp4", CAR, FROG)
    model.split(tmp_path, tmp_path / output)
    before = state(tmp_path)
    assert len(model.split(tmp_path, tmp_path / output).clips) == 2
    assert state(tmp_path) == before


def test_videos_of_one_name_keep_their_own_clips_across_runs(model, tmp_path):
    first, clips = show(tmp_path / "x" / "a.mp4", CAR), tmp_path / "clips"
    model.split([first, first, show(tmp_path / "x" / "A.mkv", FROG)], clips)
    (tmp_path / "y").mkdir()
    model.split([show(tmp_path / "z" / "a.mp4", WHALE), shutil.copy(first, tmp_path / "y")], clips)
    assert captions(clips) == {"a-001": CAR, "A-mkv-001": FROG, "y-a-001": CAR, "z-a-001": WHALE}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"min_length": 5, "max_length": 2}, "--min-length"),
        ({"min_length": -1}, "--min-length"),
        ({"max_length": 0}, "--max-length"),
        ({"max_length": float("nan")}, "--max-length"),
        ({"brief": True, "detail": True}, "choose one"),
    ],
)
def test_wrong_options_are_refused_before_anything_is_written(model, tmp_path, options, cause):
    with pytest.raises(clipsay.ClipsayError, match=cause):
        model.split(tmp_path / "a.mp4", tmp_path / "clips", **options)
    assert not (tmp_path / "clips").exists()


def test_an_output_that_is_a_file_or_in_use_is_refused(model, tmp_path):
    video = show(tmp_path / "a.mp4", CAR)
    with pytest.raises(clipsay.ClipsayError, match="must be a folder"):
        model.split(video, video)
    lock = FileLock(tmp_path / ".clipsay-split.lock")
    with lock, pytest.raises(clipsay.ClipsayError, match="another run"):
        model.split(video, tmp_path)
