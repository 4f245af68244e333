import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
from footage import BANANA, CAR, FROG, WHALE, show
from hypothesis import example, given, settings
from hypothesis import strategies as st

import clipsay
from clipsay.errors import UsageError


def names(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("[!.]*") if path.is_file())


def captions(path):
    return [json.loads(line).get("caption") for line in path.read_text().splitlines()]


def test_a_folder_is_mirrored_and_a_rerun_skips_it(command, toy_model, archive, tmp_path):
    (archive / "._a.mp4").write_bytes(b"\0\5\26\7")
    (archive / "trip" / "loop").symlink_to(archive)
    shutil.copy(archive / "c.mp4", archive / "a.mov")
    arguments = "caption", archive, "--model", toy_model, "--format=vtt", "-o", tmp_path / "out"
    assert not command(*arguments).stdout
    assert names(tmp_path / "out") == ["a.mov.vtt", "a.mp4.vtt", "c.vtt", "trip/d é.vtt"]
    assert FROG in (tmp_path / "out" / "a.mov.vtt").read_text()
    no_cache = {"CLIPSAY_CACHE": str(tmp_path / "none")}
    assert command(*arguments, env=no_cache).stderr.startswith("Skipping 4 of 4")
    assert not [*(tmp_path / "none").rglob("*.onnx")]  # No network was converted.


def test_folders_keep_their_names_and_no_two_videos_share_a_file(model, archive, tmp_path):
    other = shutil.copytree(archive / "trip", tmp_path / "other")
    clipsay.write_captions(model, [archive / "trip", other], tmp_path / "out")
    assert names(tmp_path / "out") == ["other/d é.srt", "trip/d é.srt"]
    with pytest.raises(UsageError, match="would share"):
        clipsay.write_captions(model, [*other.iterdir(), archive / "trip"], tmp_path / "out")


def test_names_that_differ_in_case_alone_do_not_end_the_run(model, archive, tmp_path):
    shutil.copy(archive / "c.mp4", archive / "a.MP4")
    assert not clipsay.write_captions(model, archive, archive)
    assert FROG in (archive / "a.MP4.srt").read_text()
    assert CAR in (archive / "a.mp4.srt").read_text()
    (card := tmp_path / "card").mkdir()
    (card / "a.mp4.xmp").symlink_to("a.MP4.xmp")  # As on a drive that takes the two for one.
    [failure] = clipsay.write_captions(model, archive, card, format="xmp")
    assert "another video's" in failure.error
    assert FROG in (card / "a.MP4.xmp").read_text()


def test_only_changed_emptied_and_missing_subtitles_are_redone(model, archive):
    clipsay.write_captions(model, archive, archive)
    whole = (trip := archive / "trip" / "d é.srt").read_text()
    trip.write_text("")
    shutil.copy(archive / "c.mp4", archive / "a.mp4")
    assert not clipsay.write_captions(model, archive, archive)
    assert model.asked == ["a.mp4", "d é.MOV"]
    assert (archive / "a.srt").read_text() == f"1\n00:00:00,000 --> 00:00:02,000\n{FROG}\n\n"
    assert trip.read_text() == whole
    trip.unlink()
    clipsay.write_captions(model, archive, archive)
    assert model.asked == ["d é.MOV"]


def test_a_moved_archive_resumes_but_another_does_not_take_its_files(model, archive, tmp_path):
    clipsay.write_captions(model, archive, output := tmp_path / "out")
    assert not clipsay.write_captions(model, archive.rename(tmp_path / "moved"), output)
    assert model.asked == []
    [failure] = clipsay.write_captions(model, show(tmp_path / "new" / "a.mp4", FROG).parent, output)
    assert "another video's" in failure.error
    assert CAR in (output / "a.srt").read_text()


def test_subtitles_that_someone_wrote_or_edited_are_left_alone(model, archive):
    (theirs := archive / "a.srt").write_text("1\n00:00:00,000 --> 00:00:01,000\nHello.\n\n")
    assert not clipsay.write_captions(model, archive, archive)
    assert CAR in (archive / "a.en.srt").read_text()
    (archive / "a.en.srt").write_text("Mine too.")
    (ours := archive / "c.srt").write_text(ours.read_text().replace("frog", "toad"))
    failures = clipsay.write_captions(model, archive, archive, brief=True)
    assert [failure.error for failure in failures] == [
        f"{archive / name}: left alone: it has changed since clipsay wrote it"
        for name in ("a.en.srt", "c.srt")
    ]
    assert "Hello" in theirs.read_text()
    assert "toad" in ours.read_text()


@pytest.mark.parametrize("obstacle", ["a folder", "a file for its folder", "no journal"])
def test_one_unwritable_subtitle_does_not_end_the_run(model, archive, tmp_path, obstacle):
    (archive / "z").mkdir()
    (archive / "a.mp4").rename(archive / "z" / "a.mp4")
    (output := tmp_path / "out").mkdir()
    if obstacle == "a folder":
        (output / "trip" / "d é.srt").mkdir(parents=True)
    elif obstacle == "no journal":
        (output / "trip").mkdir()
        (output / "trip" / ".clipsay-journal").symlink_to(tmp_path / "no" / "such" / "place")
    else:
        (output / "trip").touch()
    for _ in range(2):
        [failure] = clipsay.write_captions(model, archive, output)
        assert failure.error.startswith(f"{output / 'trip' / 'd é.srt'}: cannot write: ")
        assert CAR in (output / "z" / "a.srt").read_text()


@pytest.mark.parametrize("format", ["text", "jsonl", "json", "csv", "srt"])
@pytest.mark.parametrize("text", ["Notes", "Notes\n", '{"video": "a.mp4", "caption": "Mine."}\n'])
def test_a_file_that_we_did_not_write_is_refused(model, archive, format, text):
    output = archive / "out"
    for _ in ("at first", "and in place of our own"):
        output.write_text(text)
        with pytest.raises(UsageError, match="left alone"):
            clipsay.write_captions(model, archive / "a.mp4", output, format=format)
        assert output.read_text() == text
        output.unlink()
        clipsay.write_captions(model, archive / "a.mp4", output, format=format)


def test_an_input_is_never_the_output(model, archive):
    clipsay.write_captions(model, archive, ours := archive / "out.jsonl")
    (archive / "empty.mp4").touch()
    (archive / "link").symlink_to(archive / "empty.mp4")
    for path, output in [(ours, ours), (archive, archive / "a.mp4"), (archive, archive / "link")]:
        with pytest.raises(UsageError, match="is an input"):
            clipsay.write_captions(model, path, output, format="jsonl")


@pytest.mark.parametrize(
    ("output", "format"),
    [
        (None, "srt"),
        ("all.srt", None),
        ("a.xmp", None),
        ("archive", "jsonl"),
        ("a", "pdf"),
        ("a.xlsx", None),
    ],
)
def test_an_output_that_cannot_hold_the_results_is_refused(model, archive, output, format):
    with pytest.raises(UsageError):
        clipsay.write_captions(model, archive, output and archive.parent / output, format=format)


def test_a_rerun_retries_failures_and_leaves_lines_in_input_order(model, archive, tmp_path):
    (archive / "b.mp4").touch()
    output = tmp_path / "out.jsonl"
    for _ in range(2):
        assert len(clipsay.write_captions(model, archive, output, shots=True)) == 1
        assert captions(output) == [CAR, None, FROG, WHALE, BANANA]
    assert model.asked == ["b.mp4"]
    shutil.copy(archive / "c.mp4", archive / "b.mp4")
    shutil.copy(archive / "c.mp4", archive / "0.mp4")
    assert not clipsay.write_captions(model, archive, output, shots=True)
    assert model.asked == ["0.mp4", "b.mp4"]
    assert captions(output) == [FROG, CAR, FROG, FROG, WHALE, BANANA]


def test_other_options_replace_results_but_never_those_of_other_videos(model, archive, tmp_path):
    clipsay.write_captions(model, archive, output := tmp_path / "out.jsonl")
    clipsay.write_captions(model, archive, output, shots=True)
    assert captions(output) == [CAR, FROG, WHALE, BANANA]
    with pytest.raises(UsageError, match="other videos"):
        clipsay.write_captions(model, archive / "a.mp4", output)
    shutil.rmtree(archive)
    assert clipsay.write_captions(model, archive, output, shots=True)
    assert captions(output) == [CAR, FROG, WHALE, BANANA, None]


@pytest.mark.parametrize("output", ["o.jsonl", "o.json", "o.csv", "o.txt", "o/"])
@pytest.mark.parametrize("fault", ["gone", "damaged"])
def test_a_failure_never_replaces_a_result(model, archive, tmp_path, output, fault):
    def written():
        return {name: (tmp_path / "to" / name).read_bytes() for name in names(tmp_path / "to")}

    videos, output = [archive / "a.mp4", archive / "c.mp4"], f"{tmp_path}/to/{output}"
    clipsay.write_captions(model, videos, output)
    before = written()
    for video in videos:
        video.unlink() if fault == "gone" else video.write_text("Not a video.")
    for options in [
        {"brief": True},
        {"format": "text"},
        {"format": "vtt" if output.endswith("/") else "csv", "prefix": "x"},
    ]:
        clipsay.write_captions(model, videos, output, **options)
        assert written() == before
    assert len(clipsay.write_captions(model, videos, output, brief=True)) == 2


@pytest.mark.parametrize("output", ["out.jsonl", "out.srt"])
@pytest.mark.parametrize("stop", [clipsay.Failure("v", "v: crashed"), KeyboardInterrupt()])
def test_half_a_video_is_kept_but_never_replaces_more(model, archive, monkeypatch, output, stop):
    def first_shot_only(inputs, **options):
        def results(whole):
            yield next(whole)
            if isinstance(stop, BaseException):
                raise stop
            yield stop

        yield from map(results, clipsay.Model.caption_each(model, inputs, **options))

    def run(prefix, cut):
        with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            if cut:
                patch.setattr(model, "caption_each", first_shot_only)
            clipsay.write_captions(model, video, archive / output, shots=True, prefix=prefix)
        return re.findall(r"(\w+): A ", (archive / output).read_text())

    video = archive / "trip" / "d é.MOV"
    assert run("first: ", cut=True) == ["first"]
    assert run("first: ", cut=False) == ["first"] * 2
    assert run("later: ", cut=True) == ["first"] * 2


@pytest.mark.parametrize("relative", [True, False])
@pytest.mark.parametrize(
    "change", ["both renamed", "both copied", "videos renamed", "output moved"]
)
def test_moving_things_doubles_no_line(model, originals, tmp_path, monkeypatch, change, relative):
    def run(videos, output):
        monkeypatch.chdir(videos.parent)
        clipsay.write_captions(model, typed := videos.name if relative else videos, output)
        records = [json.loads(line) for line in output.read_text().splitlines()]
        assert [os.path.relpath(r["video"], typed) for r in records] == names(originals)

    old, new = tmp_path / "old", tmp_path / "new"
    run(videos := shutil.copytree(originals, old / "archive"), output := old / "out" / "c.jsonl")
    if change == "videos renamed":
        videos = videos.rename(old / "films")
    elif change == "output moved":
        output = output.parent.rename(new) / output.name
    else:
        old.rename(new) if change == "both renamed" else shutil.copytree(old, new)
        videos, output = new / "archive", new / "out" / "c.jsonl"
        os.utime(videos / "a.mp4", (0, 0))
    run(videos, output)
    if relative and change.startswith("both"):
        assert model.asked == ["a.mp4"]
    run(videos, output)
    assert model.asked == []


def test_a_backup_does_not_take_the_place_of_its_original(model, archive, tmp_path):
    for folder in (archive, shutil.copytree(archive, tmp_path / "backup")):
        clipsay.write_captions(model, folder, output := tmp_path / "out.jsonl")
    assert len(captions(output)) == 6


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".txt", ".srt"])
def test_a_renamed_output_resumes(model, archive, tmp_path, suffix):
    clipsay.write_captions(model, archive / "a.mp4", old := tmp_path / f"old{suffix}")
    new = old.rename(tmp_path / f"new{suffix}")
    assert not clipsay.write_captions(model, archive / "a.mp4", new)
    assert model.asked == []
    clipsay.write_captions(model, archive / "a.mp4", new, prefix="Again: ")
    assert new.read_text().count(CAR) == new.read_text().count("Again") == 1


def test_results_in_another_format_are_set_aside(model, archive, tmp_path, capsys):
    clipsay.write_captions(model, archive, output := tmp_path / "out.json", format="jsonl")
    clipsay.write_captions(model, archive, output)
    assert [record["caption"] for record in json.loads(output.read_text())][:2] == [CAR, FROG]
    assert captions(tmp_path / "out.json.1")[:2] == [CAR, FROG]
    assert "out.json.1" in capsys.readouterr().err


def test_an_upgrade_redoes_nothing_and_refuses_nothing(model, archive, tmp_path, monkeypatch):
    clipsay.write_captions(model, archive, output := tmp_path / "out.jsonl")
    monkeypatch.setattr(clipsay, "__version__", "99")
    clipsay.write_captions(model, archive, output)
    assert model.asked == []
    clipsay.write_captions(model, archive / "c.mp4", output, prefix="New: ")
    assert captions(output)[::2] == [CAR, f"New: {FROG}"]


def test_an_upgrade_leaves_a_training_set_as_it_is(toy_model, archive, tmp_path, monkeypatch):
    def times():
        made = clipsay.load_model(toy_model).split(archive / "a.mp4", tmp_path / "clips")
        return [clip.path.with_suffix(".txt").stat().st_mtime_ns for clip in made.clips]

    [written] = times()
    monkeypatch.setattr(clipsay, "__version__", "99")
    assert times() == [written]


def test_what_someone_saves_during_a_run_is_kept(model, archive, tmp_path, monkeypatch):
    def caption_each(inputs, **options):
        for results in clipsay.Model.caption_each(model, inputs, **options):
            yield results
            output.write_text("My notes.\n")

    monkeypatch.setattr(model, "caption_each", caption_each)
    with pytest.raises(clipsay.ClipsayError, match="something else is writing"):
        clipsay.write_captions(model, archive, output := tmp_path / "out.jsonl")
    assert output.read_text() == "My notes.\n"


def test_runs_at_once_share_a_folder_but_not_a_file(model, archive, tmp_path, monkeypatch):
    def run_with_another_inside(output):
        def caption_each(inputs, **options):
            patch.undo()
            clipsay.write_captions(model, archive, output)
            return model.caption_each(inputs, **options)

        with monkeypatch.context() as patch:
            patch.setattr(model, "caption_each", caption_each)
            return clipsay.write_captions(model, archive, output)

    assert not run_with_another_inside(tmp_path / "out")
    assert names(tmp_path / "out") == ["a.srt", "c.srt", "trip/d é.srt"]
    with pytest.raises(clipsay.ClipsayError, match="another run of clipsay is writing"):
        run_with_another_inside(tmp_path / "out.jsonl")
    assert not clipsay.write_captions(model, archive, tmp_path / "out.jsonl")


def test_rows_that_repeat_each_keep_their_record(model, archive):
    (rows := archive / "rows.jsonl").write_text('{"video": "a.mp4"}\n' * 2)
    for _ in range(2):
        clipsay.write_captions(model, rows, output := archive / "out.jsonl")
        assert captions(output) == [CAR, CAR]


@pytest.mark.parametrize("name", ["out.jsonl", "out.json", "out.csv"])
def test_a_file_cut_off_anywhere_is_completed(model, archive, tmp_path, name):
    clipsay.write_captions(model, archive, output := tmp_path / name, shots=True)
    whole = output.read_bytes()

    @settings(derandomize=True, deadline=None, database=None, max_examples=20)
    @given(st.integers(whole.index(b"\n", whole.index(b"a.mp4")) + 1, len(whole)))
    @example(len(whole) - 1)
    @example(len(whole) - 2)
    def resumes(size):
        output.write_bytes(whole[:size])
        clipsay.write_captions(model, archive, output, shots=True)
        assert output.read_bytes() == whole
        assert "a.mp4" not in model.asked

    resumes()


def test_a_full_disk_says_so_and_the_run_resumes(command, toy_model, model, archive, tmp_path):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    row = json.dumps({"video": "a.mp4", "id": "a long name " * 100})
    (rows := archive / "rows.jsonl").write_text(f"{row}\n" * 40)
    list(model.caption_all(rows))
    arguments = "caption", rows, "--model", toy_model, "-o", (output := tmp_path / "out.jsonl")
    done = command(*arguments, preexec_fn=fill_disk, status=1)
    assert done.stderr == f"clipsay: {output}: cannot write: File too large\n"
    clipsay.write_captions(model, rows, output)
    assert len(model.asked) < 20
    assert captions(output) == [CAR] * 40


@pytest.fixture(scope="module")
def endless(tmp_path_factory):
    """A short video, a bad file, and more long ones than any test waits for."""
    folder = tmp_path_factory.mktemp("endless")
    show(folder / "a.mp4", CAR)
    (folder / "b.mp4").touch()
    show(folder / "c.mp4", *[CAR, FROG] * 20, each=1)
    for number in range(500):
        (folder / f"d{number}.mp4").symlink_to("c.mp4")
    return folder


def start(*arguments):
    command = [sys.executable, "-m", "clipsay", "caption", "--shots", "--no-cache", *arguments]
    return subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_an_interrupted_run_is_quiet_and_resumes(toy_model, model, endless, tmp_path, stop, status):
    with start(endless, "--model", toy_model, "-o", output := tmp_path / "out.jsonl") as run:
        assert any(b"b.mp4" in line for line in run.stderr)
        run.send_signal(stop)
        assert (run.stderr.read(), run.wait()) == (b"", status)
    assert captions(output)[0] == CAR
    clipsay.write_captions(model, [endless / "a.mp4", endless / "c.mp4"], output, shots=True)
    assert model.asked == ["c.mp4"]
    assert captions(output) == [CAR, *[CAR, FROG] * 20]


def test_a_closed_pipe_ends_quietly(toy_model, model, endless):
    model.caption(endless / "a.mp4")  # Any conversion would be announced.
    with start(*endless.glob("d*"), "--model", toy_model) as run:
        assert CAR.encode() in run.stdout.readline()
        run.stdout.close()
        assert run.stderr.read() == b""
