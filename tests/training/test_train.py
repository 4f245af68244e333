import json
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from accelerate import Accelerator
from accelerate.tracking import GeneralTracker
from safetensors.torch import load_file

from clipsay.errors import DatasetError, TrainingError, UsageError
from clipsay.training.presets import preset


def weights(folder):
    return load_file(folder / "model.safetensors")


def test_a_finished_run_is_left_as_it_is(cli, toy_training, toy_model, capsys):
    before = {path: path.read_bytes() for path in toy_model.iterdir()}
    cli(*toy_training, "--output", toy_model)
    assert "already trained" in capsys.readouterr().err
    with pytest.raises(TrainingError, match=r"another training\.seed"):
        cli(*toy_training, "--seed", 5, "--output", toy_model)
    assert before == {path: path.read_bytes() for path in toy_model.iterdir()}


def test_other_features_of_the_same_clips_do_not_resume_a_run(corpus, make_corpus, tmp_path):
    corpus.train(tmp_path / "run", "epochs=1")
    other = make_corpus(tmp_path / "other", corpus.captions)
    other.train(tmp_path / "run", "epochs=1")  # A copy is the same data.
    np.savez(other.archive, **{name: -rows for name, rows in other.arrays.items()})
    with pytest.raises(TrainingError, match="another training set"):
        other.train(tmp_path / "run", "epochs=1")


def test_a_killed_run_resumes_to_the_same_weights(corpus, tmp_path, capsys):
    changes = "epochs=4", "dropout=0.2", "averaging=0.9", "strategy=professor_forcing"
    killed, unbroken = tmp_path / "killed", tmp_path / "unbroken"
    arguments = map(str, corpus.arguments(killed, *changes, preset="boundary"))
    with subprocess.Popen([sys.executable, "-m", "clipsay", *arguments]) as run:
        while run.poll() is None and not (killed / "log.jsonl").exists():
            time.sleep(0.01)
        run.kill()
    logs = [corpus.train(folder, *changes, preset="boundary") for folder in (killed, unbroken)]
    assert "Resuming" in capsys.readouterr().err
    assert logs[0][-1] | {"seconds": 0} == logs[1][-1] | {"seconds": 0}
    torch.testing.assert_close(weights(killed), weights(unbroken), atol=0, rtol=0)


@pytest.mark.parametrize("name", ["thvc", "boundary"])
def test_two_processes_learn_what_one_does(make_corpus, sentences, tmp_path, name):
    # Steps of three clips, with unlike numbers of captions, do not divide evenly.
    captions = {f"clip{at}": sentences[at % 7 :][: 1 + at % 3] for at in range(48)}
    corpus, changes = make_corpus(tmp_path / "data", captions), ("epochs=1", "learning_rate=1e-3")
    [one] = corpus.train(tmp_path / "one", *changes, preset=name)
    launcher = (
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    )
    arguments = map(str, corpus.arguments(tmp_path / "two", *changes, preset=name))
    subprocess.run([sys.executable, "-m", *launcher, "-m", "clipsay", *arguments], check=True)
    two = json.loads((tmp_path / "two" / "log.jsonl").read_text())
    assert two | {"seconds": 0} == pytest.approx(one | {"seconds": 0}, rel=1e-4)
    torch.testing.assert_close(*(weights(tmp_path / n) for n in ("one", "two")), atol=2e-3, rtol=0)


@pytest.mark.parametrize(("min_epochs", "epochs", "kept"), [(1, 4, 2), (3, 6, 4)])
def test_a_run_stops_when_validation_does_and_keeps_its_best(
    corpus, tmp_path, monkeypatch, min_epochs, epochs, kept
):
    given = [1, 5, 2, 4, 3, 3, 9]
    scores, seen = iter(given), []

    def validate(captioner, **_):
        seen.append(captioner.vocabulary.bias.detach().clone())
        return next(scores)

    monkeypatch.setattr("clipsay.training.train.validate", validate)
    log = corpus.train(tmp_path, "patience=2", f"min_epochs={min_epochs}")
    assert [record["cider"] for record in log] == given[:epochs]
    assert torch.equal(weights(tmp_path)["vocabulary.bias"], seen[kept - 1])


def test_a_nan_stops_the_run_and_keeps_the_last_good_epoch(corpus, tmp_path, monkeypatch):
    def spoil(captioner, **_):
        if (tmp_path / "log.jsonl").exists():
            return pytest.fail("a second epoch was finished")
        captioner.vocabulary.register_forward_hook(lambda _, __, logits: logits * torch.nan)
        return 1

    monkeypatch.setattr("clipsay.training.train.validate", spoil)
    with pytest.raises(TrainingError, match="not a number; epoch 1 is kept"):
        corpus.train(tmp_path, "averaging=0")  # So that what is validated is what learns.
    saved = weights(tmp_path) | load_file(tmp_path / "checkpoint.safetensors")
    assert all(tensor.isfinite().all() for tensor in saved.values())


def test_each_epoch_reaches_a_tracker(corpus, cli, tmp_path, monkeypatch):
    told = []

    class Listener(GeneralTracker):
        name, requires_logging_directory, tracker = "listener", False, None

        def log(self, values, step):
            told.append(values)

    with pytest.raises(UsageError, match="--track abacus"):
        cli(*corpus.arguments(tmp_path), "--track", "abacus")
    accelerator = Accelerator(cpu=True, log_with=Listener())
    monkeypatch.setattr("clipsay.training.train.make_accelerator", lambda *_: accelerator)
    assert corpus.train(tmp_path, "epochs=2") == told


def test_every_fault_of_a_dataset_is_listed_at_once(cli, toy_training, toy_dataset, tmp_path):
    (tmp_path / "torn.mp4").write_text("no video")
    rows = [
        {"video": str(toy_dataset.with_name("clip0.mp4")), "captions": [" "]},
        {"video": "gone.mp4", "caption": "a dog"},
        {"video": "torn.mp4", "caption": "a cat"},
    ]
    (tmp_path / "bad.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with pytest.raises(DatasetError, match=r"0.mp4: has no caption\n.*gone.mp4: no such.*\n.*torn"):
        cli("train", tmp_path / "bad.jsonl", *toy_training[2:], "--output", tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ("lerning_rate=1", "did you mean training.learning_rate"),
        ("size=64", "could be recipe.streams.appearance.backbone.size or"),
        ("epochs=many", "valid integer"),
        ("width=0", "--set network.width: "),
        ("epochs", "KEY=VALUE"),
    ],
)
def test_a_mistyped_setting_gets_advice(change, advice):
    with pytest.raises(UsageError, match=advice):
        preset("thvc").with_changes([change])


def test_a_stream_can_be_dropped_or_given_another_backbone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    changes = "streams.object=null", "motion.backbone.name=./mine"
    streams = preset("thvc").with_changes(changes).recipe.streams
    assert list(streams) == ["appearance", "motion"]
    assert streams["motion"].backbone.name == str(tmp_path.resolve() / "mine")
