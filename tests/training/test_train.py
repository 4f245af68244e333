import json
import subprocess
import sys
import time

import pytest

from clipsay.errors import UsageError
from clipsay.training.presets import preset


def test_a_finished_run_is_left_as_it_is(command, toy_training, toy_model):
    before = {path: path.read_bytes() for path in toy_model.iterdir()}
    assert "already trained" in command(*toy_training, "--output", toy_model).stderr
    refused = command(*toy_training, "--seed", 5, "--output", toy_model, status=1)
    assert "another training.seed" in refused.stderr
    assert before == {path: path.read_bytes() for path in toy_model.iterdir()}


def test_a_killed_run_resumes_to_the_same_weights(command, toy_training, toy_model, tmp_path):
    arguments = [*map(str, toy_training), "--output", str(tmp_path)]
    with subprocess.Popen([sys.executable, "-m", "clipsay", *arguments]) as run:
        while run.poll() is None and not (tmp_path / "log.jsonl").exists():
            time.sleep(0.01)
        run.kill()
    assert "Resuming" in command(*arguments).stderr
    weights = [(folder / "model.safetensors").read_bytes() for folder in (tmp_path, toy_model)]
    assert weights[0] == weights[1]


def test_a_run_stops_when_validation_does(command, toy_training, tmp_path):
    command(*toy_training, "--set", "patience=2", "--epochs", 500, "--output", tmp_path)
    scores = [
        json.loads(line)["cider"] for line in (tmp_path / "log.jsonl").read_text().splitlines()
    ]
    assert scores.index(max(scores)) == len(scores) - 3


def test_every_fault_of_a_dataset_is_listed_at_once(command, toy_training, toy_dataset, tmp_path):
    silent = {"video": str(toy_dataset.with_name("clip0.mp4")), "captions": [" "]}
    rows = [silent, {"video": "gone.mp4", "caption": "a dog"}]
    (tmp_path / "bad.jsonl").write_text("\n".join(map(json.dumps, rows)))
    arguments = "train", tmp_path / "bad.jsonl", *toy_training[2:], "--output", tmp_path / "run"
    said = command(*arguments, status=1).stderr
    assert "clip0.mp4: has no caption" in said
    assert "gone.mp4: No such file" in said
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ("lerning_rate=1", "did you mean training.learning_rate"),
        ("size=64", "could be recipe.streams.appearance.backbone.size or"),
        ("epochs=many", "valid integer"),
        ("epochs", "KEY=VALUE"),
    ],
)
def test_a_mistyped_setting_gets_advice(change, advice):
    with pytest.raises(UsageError, match=advice):
        preset("thvc-quick").with_changes([change])
