import json
import os
import resource
import shutil
import signal
import subprocess
import sys

import pytest
from footage import BANANA, CAR, FROG, WHALE, show
from hypothesis import given, settings
from hypothesis import strategies as st

import clipsay
from clipsay.errors import UsageError


@pytest.fixture(scope="module")
def loaded(toy_model):
    return clipsay.load_model(toy_model)


@pytest.fixture
def model(loaded, monkeypatch):
    """Its `asked` lists the videos that the last run gave it."""

    def caption_each(inputs, **options):
        loaded.asked = [os.path.basename(item.video) for item in inputs]  # noqa: PTH119
        return clipsay.Model.caption_each(loaded, inputs, **options)

    monkeypatch.setattr(loaded, "caption_each", caption_each)
    return loaded


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    show(folder / "a.mp4", CAR)
    show(folder / "c.mp4", FROG)
    show(folder / "trip" / "d é.MOV", WHALE, BANANA, muxer="mov")
    return folder


@pytest.fixture
def archive(originals, tmp_path):
    return shutil.copytree(originals, tmp_path / "archive")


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
    assert not (tmp_path / "none").exists()


def test_folders_keep_their_names_and_no_two_videos_share_a_file(model, archive, tmp_path):
    other = shutil.copytree(archive / "trip", tmp_path / "other")
    clipsay.write_captions(model, [archive / "trip", other], tmp_path / "out")
    assert names(tmp_path / "out") == ["other/d é.srt", "trip/d é.srt"]
    with pytest.raises(UsageError, match="would share"):
        clipsay.write_captions(model, [*other.iterdir(), archive / "trip"], tmp_path / "out")


def test_only_changed_unfinished_and_missing_subtitles_are_redone(model, archive):
    clipsay.write_captions(model, archive, archive)
    whole = (trip := archive / "trip" / "d é.srt").read_text()
    trip.write_text(whole[: whole.index("\n\n") + 2])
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
    [failure] = clipsay.write_captions(model, archive, archive)
    assert failure.error.startswith(f"{theirs}: left alone")
    (ours := archive / "c.srt").write_text(ours.read_text().replace("frog", "toad"))
    assert len(clipsay.write_captions(model, archive, archive, brief=True)) == 2
    assert "Hello" in theirs.read_text()
    assert "toad" in ours.read_text()


@pytest.mark.parametrize("format", ["text", "jsonl", "srt"])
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
    ("output", "format"), [(None, "srt"), ("all.srt", None), ("archive", "jsonl"), ("a", "pdf")]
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


def test_rows_that_repeat_each_keep_their_record(model, archive):
    (rows := archive / "rows.jsonl").write_text('{"video": "a.mp4"}\n' * 2)
    for _ in range(2):
        clipsay.write_captions(model, rows, output := archive / "out.jsonl")
        assert captions(output) == [CAR, CAR]


def test_a_file_cut_off_anywhere_is_completed(model, archive, tmp_path):
    clipsay.write_captions(model, archive, output := tmp_path / "out.jsonl", shots=True)
    whole = output.read_bytes()

    @settings(derandomize=True, deadline=None, database=None, max_examples=40)
    @given(st.integers(whole.index(b"\n") + 1, len(whole)))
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
