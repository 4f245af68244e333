import pytest
from fake_hub import FakeHub

from clipsay.backbones import hub
from clipsay.text import vectors
from clipsay.training.presets import PRESETS, preset


@pytest.fixture
def remote(tmp_path, monkeypatch):
    (source := tmp_path / "source").mkdir()
    for name in hub.CHECKPOINT:
        (source / name).write_text(name)
    return FakeHub(tmp_path / "hub", source, monkeypatch)


def test_every_model_of_ours_has_a_commit_without_asking_the_hub(remote):
    remote.is_reachable = False
    for config in PRESETS.values():
        assert config.recipe.pinned() == config.recipe
    assert hub.pinned(vectors.MODEL).endswith("@751bff37182d3f1213fa05d7196b954e230abad9")


def test_another_model_gets_all_its_files_from_one_commit_though_its_branch_moves(remote):
    config = preset("boundary").with_changes(["appearance.backbone.name=some/model"]).pinned()
    [backbone] = config.recipe.backbones
    assert backbone.name == f"some/model@{'a' * 40}"
    remote.main = "b" * 40
    for name in ("some/model", backbone.name):
        folder = hub.fetch(name, *hub.CHECKPOINT)
        assert (folder.name, len(list(folder.iterdir()))) == ("a" * 40, 2)
    assert remote.asked == [("config.json", "main"), ("model.safetensors", "a" * 40)]
    assert hub.identity(f"some/model@{remote.main}") != hub.identity(backbone.name)


def test_a_damaged_download_is_fetched_again(remote):
    (hub.fetch("some/model", "model.safetensors") / "model.safetensors").write_text("zeros")
    folder = hub.fetch("some/model", "model.safetensors")
    assert (folder / "model.safetensors").read_text() == "model.safetensors"


@pytest.mark.parametrize("name", hub.CHECKPOINT)
def test_a_local_model_is_known_by_its_content(remote, name):
    before = hub.identity(str(remote.source))
    (remote.source / name).write_text(name.upper())
    assert hub.identity(str(remote.source)) != before
