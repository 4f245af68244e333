"""`--preset grounded` on a user's own data."""

import json
from dataclasses import replace

import pytest
from tiny import SCENES

import clipsay
from clipsay.backbones.graphs import Engine
from clipsay.datasets import read_dataset
from clipsay.features.store import FeatureStore
from clipsay.models.folder import ModelFolder
from clipsay.training.presets import preset
from clipsay.training.run import Run
from clipsay.training.train import train


def save(path, rows):
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


def as_options(changes):
    return [word for change in changes for word in ("--set", change)]


@pytest.fixture(scope="module")
def training(grounded_settings, toy_dataset, tmp_path_factory):
    """Trains into a folder, in this process; and the folder of one such run."""
    config, clips = (
        preset("grounded").with_changes([*grounded_settings, "epochs=6"]),
        read_dataset(toy_dataset),
    )

    def into(folder):
        train(clips, clips, config, folder, FeatureStore(config.recipe, Engine()))
        return folder

    return into, into(tmp_path_factory.mktemp("unbroken"))


@pytest.fixture(scope="module")
def trained(command, toy_dataset, grounded_settings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("default")
    rows = [
        {"id": "other", "captions": ["a zebra is walking in the grass"] * 2},
        {"id": "clip3", "captions": ["a leak from validation"] * 2},
    ]
    data = toy_dataset, "--val", toy_dataset, "--text", save(folder / "text.jsonl", rows)
    command(
        "train", *data, "--output", folder / "run", "--epochs", 20, *as_options(grounded_settings)
    )
    return folder / "run"


def test_ten_clips_train_to_their_own_sentences(trained, toy_dataset):
    said = [result.caption for result in clipsay.load_model(trained).caption_all(toy_dataset)]
    expected = [f"{caption.capitalize()}." for _, caption in SCENES.values()]
    assert sum(one == other for one, other in zip(said, expected, strict=True)) >= 7


def test_it_checks_with_its_own_evidence(trained, toy_dataset):
    model, video = clipsay.load_model(trained), toy_dataset.with_name("clip1.mp4")
    said = model.caption(video)
    assert model.check(video, said.caption) == said
    assert model.check(video, "a frog").support > model.check(video, "a whale").support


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


def test_the_last_epochs_are_practice(trained):
    log = [json.loads(line) for line in (trained / "log.jsonl").read_text().splitlines()]
    assert [record["practised"] for record in log[-5:]] == [0, 1, 2, 3, 4]
    assert all(("reward_rate" in record) == bool(record["practised"]) for record in log)
    assert log[log[-1]["kept"] - 1]["cider"] == max(record["cider"] for record in log)


@pytest.mark.parametrize("killed_after", [4, 5])
def test_a_run_resumes_into_and_within_practice(training, monkeypatch, tmp_path, killed_after):
    def save_and_stop(run, tensors, log):
        save_epoch(run, tensors, log)
        if len(log) == killed_after:
            raise KeyboardInterrupt

    def last_epoch(folder):
        record = json.loads((folder / "log.jsonl").read_text().splitlines()[-1])
        return record | {"seconds": 0}

    save_epoch, (train, unbroken) = Run.save, training
    monkeypatch.setattr(Run, "save", save_and_stop)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path)
    train(tmp_path)
    assert last_epoch(tmp_path) == last_epoch(unbroken)
    assert last_epoch(tmp_path)["practised"] == 2


def test_captions_outside_the_grammar_are_learnt_as_they_are(
    command, trained, toy_dataset, tmp_path
):
    notes = ["close up of tulip", "lizard asleep", "ship at dawn", "lemon then lime"]
    rows = [
        {"video": str(toy_dataset.with_name(f"clip{n}.mp4")), "captions": [note] * 3}
        for n, note in enumerate(notes)
    ]
    data = save(tmp_path / "notes.jsonl", rows)
    run = "--output", tmp_path / "run", "--set", "learning_rate=0.01"
    command("train", data, "--val", data, "--from", trained, *run)
    said = [result.caption for result in clipsay.load_model(tmp_path / "run").caption_all(data)]
    assert said == [f"{note.capitalize()}." for note in notes]


def test_bf16_teaches_and_practises(command, grounded_settings, toy_dataset, tmp_path):
    options = (
        "--preset",
        "grounded",
        *as_options([*grounded_settings, "epochs=3", "mixed_precision=bf16"]),
    )
    command("train", toy_dataset, "--val", toy_dataset, "--output", tmp_path, *options)
    assert "reward_rate" in (tmp_path / "log.jsonl").read_text()


@pytest.mark.parametrize(
    ("caption", "tunes", "cause"),
    [("a dog is running", False, "too alike"), ("el perro corre por la playa", True, "English")],
)
def test_captions_that_cannot_be_learnt_are_refused(
    grounded_settings, trained, toy_dataset, tmp_path, caption, tunes, cause
):
    config, start = (
        preset("grounded").with_changes(grounded_settings),
        tunes and ModelFolder.open(trained),
    )
    clips = [replace(clip, captions=(caption,)) for clip in read_dataset(toy_dataset)]
    with pytest.raises(clipsay.ClipsayError, match=cause):
        train(
            clips,
            clips,
            config,
            tmp_path,
            FeatureStore(config.recipe, Engine()),
            start=start or None,
        )


def test_only_the_grounded_preset_takes_text(command, toy_training, toy_dataset, tmp_path):
    done = command(*toy_training, "--text", toy_dataset, "--output", tmp_path, status=2)
    assert "--text" in done.stderr
