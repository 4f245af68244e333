import dataclasses
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from synthetic import DOG
from tiny import SCENES

import clipsay

SENTENCES = [f"{caption.capitalize()}." for _, caption in SCENES.values()]


def records(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_one_file_prints_only_its_sentence(command, toy_model, toy_dataset):
    done = command("caption", toy_dataset.with_name("clip1.mp4"), "--model", toy_model)
    assert done.stdout == "A frog is jumping in the grass.\n"


def test_a_folder_names_each_video(command, toy_model, toy_dataset):
    folder = toy_dataset.parent
    lines = command("caption", folder, "--model", toy_model).stdout.splitlines()
    assert lines == [f"{folder / f'clip{n}.mp4'}: {text}" for n, text in enumerate(SENTENCES)]


def test_a_dataset_gives_predictions_that_evaluate_reads(command, toy_model, toy_dataset, tmp_path):
    done = command("caption", toy_dataset, "--model", toy_model, "--format", "jsonl")
    first = records(done)[0]
    assert (first["id"], first["start"], first["end"]) == ("clip0.mp4", 0, pytest.approx(1))
    assert [word["word"] for word in first["words"]] == ["red", "car", "driving", "road"]
    assert first["support"] is None
    (tmp_path / "said.jsonl").write_text(done.stdout)
    scores = clipsay.evaluate(tmp_path / "said.jsonl", toy_dataset, metrics=["bleu"])
    assert scores.bleu4 == pytest.approx(100)


def test_each_row_of_a_dataset_gives_one_record(command, toy_model, toy_dataset, tmp_path):
    video = str(toy_dataset.with_name("clip2.mp4"))
    rows = [{"id": 7, "video": video, "start": 0.25, "end": 0.75}, {"id": "lost"}]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    arguments = tmp_path / "rows.jsonl", "--model", toy_model, "--format", "jsonl"
    span, lost = records(command("caption", *arguments, status=1))
    assert (span["id"], span["start"], span["end"]) == ("7", 0.25, 0.75)
    assert lost["id"] == "lost"
    assert "names no video" in lost["error"]


def test_bad_files_get_a_line_each_and_the_rest_is_done(command, toy_model, toy_dataset, tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "page.mp4").write_text("<html>Not found</html>")
    (tmp_path / "bare").mkdir()
    bad = [tmp_path / name for name in ("missing.mp4", "empty.mp4", "page.mp4", "bare")]
    good = toy_dataset.with_name("clip0.mp4")
    done = command("caption", *bad, good, "--model", toy_model, "--format", "jsonl", status=1)
    *failures, success = records(done)
    assert [failure["video"] for failure in failures] == list(map(str, bad))
    assert success["caption"] == SENTENCES[0]
    said = [line for line in done.stderr.splitlines() if line.startswith("clipsay: ")]
    assert all(str(path) in line for path, line in zip(bad, said, strict=True))


def test_a_name_cannot_forge_a_line(command, toy_model, toy_dataset, tmp_path):
    shutil.copy(toy_dataset.with_name("clip0.mp4"), tmp_path / "a\n\x1b[2J.mp4")
    [line] = command("caption", tmp_path, "--model", toy_model).stdout.splitlines()
    assert "a\\n\\x1b[2J.mp4" in line


def test_python_takes_files_and_frames(toy_model, toy_dataset):
    model = clipsay.load_model(toy_model)
    from_file = model.caption(toy_dataset.with_name("clip2.mp4"))
    from_frames = model.caption(np.full((6, 48, 64, 3), list(SCENES)[2], np.uint8), fps=2)
    assert from_file.caption == from_frames.caption == SENTENCES[2]
    assert (from_frames.video, from_frames.end) == (None, 3)
    with pytest.raises(dataclasses.FrozenInstanceError):
        from_file.caption = ""
    with pytest.raises(clipsay.ClipsayError, match=r"missing\.mp4"):
        model.caption("missing.mp4")


def test_a_changed_file_is_not_answered_from_the_cache(toy_model, toy_dataset, tmp_path):
    model = clipsay.load_model(toy_model)
    for number in (3, 4):
        shutil.copy(toy_dataset.with_name(f"clip{number}.mp4"), tmp_path / "a.mp4")
        assert model.caption(tmp_path / "a.mp4").caption == SENTENCES[number]


def test_captioning_and_scoring_import_no_torch(toy_model, toy_dataset):
    script = """if True:
        import pkgutil, sys, clipsay
        clipsay.load_model(cache=False).caption(sys.argv[3])
        heavy = {"models", "training", "experiments", "export", "__main__"}
        for module in pkgutil.walk_packages(clipsay.__path__, "clipsay."):
            if heavy.isdisjoint(module.name.split(".")):
                __import__(module.name)
        clipsay.load_model(sys.argv[1], cache=False).caption(sys.argv[2])
        print(sorted({"torch", "transformers"} & set(sys.modules)))
    """
    arguments = sys.executable, "-c", script, toy_model, toy_dataset.with_name("clip0.mp4"), DOG
    assert subprocess.check_output(arguments, text=True) == "[]\n"


@pytest.mark.parametrize(
    ("config", "cause"),
    [(None, "No such file"), ("{", "config.json"), ("{}", "recipe"), ('{"format": 99}', "newer")],
)
def test_a_folder_that_is_no_model_says_why(tmp_path, config, cause):
    if config:
        (tmp_path / "config.json").write_text(config)
    with pytest.raises(clipsay.ClipsayError, match=cause):
        clipsay.load_model(tmp_path)


def test_python_scores_its_own_captions(toy_model, toy_dataset):
    said = list(clipsay.load_model(toy_model).caption_all(toy_dataset))[::-1]
    assert clipsay.evaluate(said, toy_dataset, metrics=["bleu"]).bleu4 == pytest.approx(100)


def test_other_options_never_drop_another_videos_line(toy_model, toy_dataset, tmp_path):
    model, output = clipsay.load_model(toy_model), tmp_path / "said.jsonl"
    clipsay.write_captions(model, toy_dataset.with_name("clip0.mp4"), output)
    with pytest.raises(clipsay.ClipsayError, match="other videos"):
        clipsay.write_captions(model, toy_dataset.with_name("clip1.mp4"), output, brief=True)
    assert "clip0" in output.read_text()


def test_scores_replace_only_scores(command, toy_dataset, tmp_path):
    rows = [{"id": f"clip{n}.mp4", "caption": text} for n, text in enumerate(SENTENCES)]
    (said := tmp_path / "said.jsonl").write_text("\n".join(map(json.dumps, rows)))
    arguments = "evaluate", said, toy_dataset, "--metrics", "bleu", "--per-clip"
    for _ in range(2):
        command(*arguments, tmp_path / "scores.jsonl")
    (tmp_path / "notes.txt").write_text("mine")
    command(*arguments, tmp_path / "notes.txt", status=2)
    assert (tmp_path / "notes.txt").read_text() == "mine"
