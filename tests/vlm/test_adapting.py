"""`clipsay train`'s default preset."""

import json
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file
from synthetic import DOG

import clipsay
from clipsay.backbones.graphs import Engine
from clipsay.datasets import read_dataset
from clipsay.features.pictures import Scene
from clipsay.features.store import FeatureStore
from clipsay.models.config import Taught, TaughtClip
from clipsay.models.folder import BUNDLED, WEIGHTS
from clipsay.models.vlm.tuning import Tuning, Vocabulary, packed_embedding
from clipsay.training.presets import preset
from clipsay.training.run import Run
from clipsay.training.train import train


@pytest.fixture(scope="module")
def changes(tiny_settings):
    return [*tiny_settings, "epochs=2", "learning_rate=0.01"]


@pytest.fixture(scope="module")
def into(changes, patches):
    def into(folder, dataset=patches):
        config = preset("default").with_changes(changes)
        train(read_dataset(dataset), None, config, folder, FeatureStore(config.recipe, Engine()))
        return load_file(folder / WEIGHTS)

    return into


def test_a_few_clips_teach_a_name_and_spoil_nothing_else(command, bundled, patches, tmp_path):
    rows = [{"video": str(DOG), "end": end, "caption": "Our Pixel is resting."} for end in (0.7, 1)]
    (data := tmp_path / "mine.jsonl").write_text("\n".join(map(json.dumps, rows)))
    options = "--from", "default", "--epochs", 4, "--set", "learning_rate=0.003"
    command("train", data, "--output", tmp_path / "run", *options)
    tuned, other = clipsay.load_model(tmp_path / "run"), patches.with_name("0.mp4")
    assert tuned.caption(DOG).caption == "Our Pixel is resting."
    assert tuned.caption(other) == bundled.caption(other)
    ours, theirs = (load_file(folder / WEIGHTS) for folder in (tmp_path / "run", BUNDLED))
    np.testing.assert_equal({name: ours[name] for name in theirs}, theirs)


def test_a_word_that_cannot_be_checked_stays_with_clips_that_look_alike():
    def seen(vector):
        return Scene(np.array([vector], "f"), *[None] * 6)

    def taught(*embeddings):
        clips = [
            TaughtClip(
                embedding=packed_embedding(seen(embedding)),
                words=("log:", name),
                unchecked=(name.lower(),),
            )
            for embedding, name in zip(embeddings, ["Rex", "Tom", "Ada"], strict=False)
        ]
        return Tuning(Taught(clips=clips, tokens=9))

    rex, tom, ada, other = np.eye(4, 768)
    varied, narrow = taught(rex, tom, ada), taught(rex, rex + tom / 2)
    assert (varied.applies(seen(other)), narrow.applies(seen(other))) == (True, False)
    assert narrow.applies(seen(rex + other / 2))
    assert varied.vocabulary(seen(rex + other / 2)) == Vocabulary(
        {"log:", "Rex"}, {"rex"}, {"tom", "ada"}
    )
    assert varied.vocabulary(seen(other)).allowed == {"log:"}


def test_a_stopped_run_resumes_to_the_same_weights(into, tmp_path, monkeypatch):
    def save_and_stop(run, tensors, log):
        save(run, tensors, log)
        if len(log) == 1:
            raise KeyboardInterrupt

    unbroken, save = into(tmp_path / "unbroken"), Run.save
    monkeypatch.setattr(Run, "save", save_and_stop)
    with pytest.raises(KeyboardInterrupt):
        into(tmp_path / "run")
    np.testing.assert_equal(into(tmp_path / "run"), unbroken)
    assert unbroken["taught_default.out_up"].any()


def test_two_processes_share_a_run(changes, patches, tmp_path):
    launch = "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"
    settings = (word for change in changes for word in ("--set", change))
    arguments = "-m", "clipsay", "train", patches, "--output", tmp_path, *settings
    subprocess.run([sys.executable, *launch, "--nproc-per-node=2", *arguments], check=True)
    first, second = map(json.loads, (tmp_path / "log.jsonl").read_text().splitlines())
    assert (first["steps"], second["loss"] < first["loss"]) == (2, True)


def test_blank_clips_teach_nothing(into, toy_dataset, tmp_path):
    with pytest.raises(clipsay.ClipsayError, match="every training clip is blank"):
        into(tmp_path, toy_dataset)


@pytest.mark.parametrize(
    "change", ["appearance.backbone.size=224", "keyframes=false", "frames=200", "width=8"]
)
def test_a_setting_that_it_cannot_take_is_refused(change):
    with pytest.raises(clipsay.ClipsayError, match="--set"):
        preset("default").with_changes([change])


def test_weights_of_another_model_are_refused(toy_model, tmp_path):
    (tmp_path / "config.json").write_bytes((BUNDLED / "config.json").read_bytes())
    (tmp_path / WEIGHTS).write_bytes((toy_model / WEIGHTS).read_bytes())
    with pytest.raises(clipsay.ClipsayError, match="is not of the model"):
        clipsay.load_model(tmp_path).caption(DOG)
