"""What a release stored still opens. In format-1 are two toy runs of 0.1.0: a finished one of its
default preset, and one of thvc-quick that was interrupted after its first epoch."""

import json
import shutil
from pathlib import Path

import pytest
from footage import FROG, SENTENCES

import clipsay
from clipsay.cli import app
from clipsay.errors import TrainingError
from clipsay.models.folder import ModelFolder
from clipsay.training.config import TrainingConfig
from clipsay.training.options import run_config

STORED = Path(__file__).with_name("format-1")


def test_the_old_default_captions_checks_reports_and_trains_on(command, toy_dataset, tmp_path):
    run = shutil.copytree(STORED / "default", tmp_path / "run")
    for path in run.glob("*.json"):
        path.write_text(path.read_text().replace("/BACKBONE", str(STORED / "backbone")))
    model = clipsay.load_model(run)
    assert [*map(str, model.caption_all(toy_dataset))][:9] == SENTENCES[:9]
    words = model.check(toy_dataset.with_name("clip1.mp4"), FROG).words
    assert [word.support for word in words] == pytest.approx([0.5226, 0.5875, 0.4759], abs=0.01)
    clipsay.write_report(run, tmp_path / "run.html")
    assert "CIDEr" in (tmp_path / "run.html").read_text()
    data = toy_dataset, "--val", toy_dataset
    command("train", *data, "--from", run, "--epochs", 1, "--output", tmp_path / "more")
    assert clipsay.load_model(tmp_path / "more").folder.config.network.architecture == "grounded"


def test_an_interrupted_run_resumes_and_is_then_known_as_finished(tmp_path, capsys):
    data = shutil.copytree(STORED / "interrupted", tmp_path / "moved")
    asked = json.loads((data / "run/run.json").read_text())
    arguments = ["train", data / "clips.jsonl", "--val", data / "clips.jsonl"]
    arguments += ["--output", data / "run", "--preset", "thvc-quick"]
    for change in ("streams.motion=null", "streams.object=null", "width=4", "epochs=2"):
        arguments += ["--set", change]  # The command that began it, though the preset has moved on.

    def train():
        app(list(map(str, arguments)), standalone_mode=False)
        return capsys.readouterr().err

    first = (data / "run/log.jsonl").read_text()
    assert "as it was in 0.1.0.\n" in (said := train())
    assert "Resuming after epoch 1." in said
    assert (data / "run/log.jsonl").read_text().splitlines(True)[:-1] == [first]
    (data / "run/run.json").write_text(json.dumps(asked | {"state": "finished"}))
    assert "already trained" in train()
    shutil.copy(data / "clip0.mp4", data / "clip1.mp4")
    with pytest.raises(TrainingError, match="another training set"):
        train()


def test_a_fine_tuning_keeps_the_optimiser_that_it_began_with(tmp_path):
    start = ModelFolder.open(STORED / "interrupted/run")
    asked = json.loads((start.path / "run.json").read_text())
    # What 0.1.0 gave a model whose recipe was no preset's.
    asked["training"] |= {"epochs": 30, "patience": 5, "learning_rate": 0.001}
    asked["training"] |= {"averaging": 0, "min_count": 5}
    assert run_config(None, [], tmp_path, start=start).training.weight_decay == 0.2
    (tmp_path / "run.json").write_text(json.dumps(asked))
    resumed = run_config(None, [], tmp_path, start=start).training
    assert resumed == TrainingConfig(**asked["training"])


def test_a_model_that_names_no_commit_gets_the_one_it_was_trained_on():
    [backbone] = clipsay.load_model(STORED / "interrupted/run").folder.config.recipe.backbones
    assert backbone.name == (
        "google/siglip2-base-patch16-224@75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
    )
