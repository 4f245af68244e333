"""`--preset default` on a user's own data."""

import json

import pytest
from tiny import SCENES

import clipsay

SMALL = ["width=64", "word_width=32", "dropout=0", "learning_rate=0.01", "candidates=16"]


def save(path, rows):
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


def as_options(changes):
    return [word for change in changes for word in ("--set", change)]


@pytest.fixture(scope="module")
def trained(command, toy_dataset, tiny_backbone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("default")
    rows = [
        {"id": "other", "captions": ["a zebra is walking in the grass"] * 2},
        {"id": "clip3", "captions": ["a leak from validation"] * 2},
    ]
    backbone = json.dumps({"name": str(tiny_backbone), "size": 32})
    changes = [*SMALL, f"appearance.backbone={backbone}", f"motion.backbone={backbone}"]
    data = toy_dataset, "--val", toy_dataset, "--text", save(folder / "text.jsonl", rows)
    command("train", *data, "--output", folder / "run", "--epochs", 20, *as_options(changes))
    return folder / "run"


def test_ten_clips_train_to_their_own_sentences(trained, toy_dataset):
    said = [result.caption for result in clipsay.load_model(trained).caption_all(toy_dataset)]
    expected = [f"{caption.capitalize()}." for _, caption in SCENES.values()]
    assert sum(one == other for one, other in zip(said, expected, strict=True)) >= 7


def test_text_adds_words_unless_it_is_of_a_validation_clip(trained):
    words = clipsay.load_model(trained).folder.config.words
    assert "zebra" in words
    assert "leak" not in words


def test_fine_tuning_learns_new_words_and_keeps_the_old(command, trained, toy_dataset, tmp_path):
    things = ["tulip", "lizard", "ship", "lemon"]
    rows = [
        {"video": str(toy_dataset.with_name(f"clip{n}.mp4")), "captions": [f"a {thing} glows"] * 3}
        for n, thing in enumerate(things)
    ]
    data = save(tmp_path / "new.jsonl", rows)
    run = "--output", tmp_path / "run", "--set", "learning_rate=0.01"
    command("train", data, "--val", data, "--from", trained, *run)
    model = clipsay.load_model(tmp_path / "run")
    assert {"zebra", *things} <= set(model.folder.config.words)
    assert all("glows" in result.caption for result in model.caption_all(data))


def test_only_the_default_preset_takes_text(command, toy_training, toy_dataset, tmp_path):
    done = command(*toy_training, "--text", toy_dataset, "--output", tmp_path, status=2)
    assert "--text" in done.stderr
