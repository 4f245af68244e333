"""What `clipsay train` does with the folder that it is given."""

import shutil

import numpy as np
import psutil
import pytest

from clipsay.errors import ClipsayError, DatasetError, ModelError, TrainingError
from clipsay.training.run import Run


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def fail(*_, **__):
    raise TrainingError("stopped")


@pytest.fixture(scope="module")
def stopped_once(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stopped")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Run, "finish", fail)
        with pytest.raises(TrainingError, match="stopped"):
            corpus.train(folder, "epochs=1")
    return folder


@pytest.fixture
def stopped(stopped_once, tmp_path):
    """A run with its checkpoint still there."""
    return shutil.copytree(stopped_once, tmp_path / "run")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("run.json", b"{", "run.json is damaged, or is not clipsay's"),
        ("run.json", b"[1]", "run.json is damaged, or is not clipsay's"),
        ("run.json", b'{"state": "abandoned"}', "run.json is damaged, or is not clipsay's"),
        ("run.json", None, "is not empty and holds no run"),
        ("checkpoint.safetensors", b"", "checkpoint.safetensors is damaged.*--from"),
        ("checkpoint.safetensors", None, "unfinished run without its checkpoint.*--from"),
        ("model.safetensors", None, "model.safetensors: No such file"),
    ],
)
def test_a_damaged_run_is_refused_and_left_alone(corpus, stopped, name, content, cause):
    (stopped / name).unlink()
    if content is not None:
        (stopped / name).write_bytes(content)
    before = contents(stopped)
    with pytest.raises(ClipsayError, match=cause):
        corpus.train(stopped, "epochs=1")
    assert contents(stopped) == before


def test_a_changed_setting_is_named_with_both_values(corpus, stopped):
    with pytest.raises(TrainingError, match=r"another training\.epochs \(1, not 9\).*--from"):
        corpus.train(stopped, "epochs=9")


def test_a_resumed_run_leaves_only_its_own_files(corpus, stopped):
    (stopped / ".0123456789ab.model.safetensors").touch()
    corpus.train(stopped, "epochs=1")
    assert set(contents(stopped)) == {"config.json", "model.safetensors", "run.json", "log.jsonl"}


def test_a_clip_that_went_missing_is_named_on_resuming(corpus, make_corpus, stopped, tmp_path):
    moved = make_corpus(tmp_path / "data", corpus.captions)
    np.savez(moved.archive, **{name: x for name, x in moved.arrays.items() if name != "clip3"})
    with pytest.raises(DatasetError, match="clip3: has no features"):
        moved.train(stopped, "epochs=1")


def test_a_run_that_failed_before_it_had_a_model_frees_its_folder(corpus, tmp_path):
    with pytest.raises(TrainingError, match="no epoch was finished"):
        corpus.train(tmp_path, "learning_rate=1e30")
    assert len(corpus.train(tmp_path, "epochs=1")) == 1


def test_two_commands_cannot_train_in_one_folder(corpus, tmp_path, monkeypatch):
    def intrude(*_, **__):
        with pytest.raises(TrainingError, match="another command is training there"):
            corpus.train(tmp_path, "epochs=1")
        return 7

    monkeypatch.setattr("clipsay.training.train.validate", intrude)
    assert [record["cider"] for record in corpus.train(tmp_path, "epochs=1")] == [7]


def test_a_folder_that_cannot_be_made_is_found_before_extraction(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr("clipsay.training.train.extract", fail)
    (tmp_path / "file").touch()
    with pytest.raises(ClipsayError, match="cannot write"):
        corpus.train(tmp_path / "file" / "run")


def test_damaged_weights_are_not_fine_tuned(corpus, cli, stopped, tmp_path):
    (stopped / "model.safetensors").write_bytes(b"cut off")
    with pytest.raises(ModelError, match=r"model\.safetensors: is damaged"):
        cli(*corpus.arguments(tmp_path / "tuned"), "--from", stopped)


def test_a_resumed_run_lets_go_of_its_checkpoint(corpus, stopped, monkeypatch):
    """Windows will not replace or delete a file that is mapped."""
    restore, mapped = Run.restore, []

    def watched(run):
        restored = restore(run)
        mapped.extend(area.path for area in psutil.Process().memory_maps())
        return restored

    monkeypatch.setattr(Run, "restore", watched)
    corpus.train(stopped, "epochs=1")
    assert mapped
    assert str(stopped / "checkpoint.safetensors") not in mapped
