import json
import resource
import shutil

import tiny
from fake_hub import FakeHub
from synthetic import DOG

import clipsay
from clipsay.inputs import file_clip
from clipsay.search.space import Space


def leftovers(cache):
    return [path for path in cache.glob("graphs/*") if path.suffix != ".lock"]


def test_the_bundled_model_sees_the_dog_and_then_works_offline(command, tmp_path):
    said = command("caption", DOG).stdout
    assert {"white", "dog", "lying", "floor"} <= set(said.rstrip(".\n").split())
    nothing_downloaded = {"HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    again = command("caption", DOG, "--no-cache", env=nothing_downloaded)
    assert (again.stdout, again.stderr) == (said, "")


def test_after_one_caption_a_backbones_text_side_needs_no_network(
    toy_model, tiny_backbone, toy_dataset, tmp_path, monkeypatch
):
    hub = FakeHub(tmp_path / "hub", tiny_backbone, monkeypatch)
    config = shutil.copytree(toy_model, tmp_path / "model") / "config.json"
    config.write_text(config.read_text().replace(str(tiny_backbone), f"some/siglip@{hub.main}"))
    monkeypatch.setenv("CLIPSAY_CACHE", str(tmp_path / "cache"))
    model = clipsay.load_model(config.parent)
    model.reader.features(file_clip(toy_dataset.with_name("clip0.mp4")))
    hub.is_reachable = False
    assert Space(model.folder, model.engine).text("a frog").any()


def test_a_failed_download_says_so_and_leaves_nothing(command, tmp_path):
    env = {"HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1", "CLIPSAY_CACHE": str(tmp_path / "c")}
    [line] = command("caption", DOG, env=env, status=1).stderr.splitlines()
    assert "google/siglip2-base-patch16-224: cannot download" in line
    assert not leftovers(tmp_path / "c")


def test_a_full_disk_says_so_and_leaves_nothing(command, toy_model, tmp_path):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    arguments = "caption", DOG, "--model", toy_model, "--no-cache"
    env = {"CLIPSAY_CACHE": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"}
    done = command(*arguments, env=env, preexec_fn=fill_disk, status=1)
    assert "File too large" in done.stderr.splitlines()[-1]
    assert not leftovers(tmp_path)


def test_a_checkpoint_that_lacks_weights_is_refused(command, toy_dataset, tiny_backbone, tmp_path):
    deeper = shutil.copytree(tiny_backbone, tmp_path / "deeper")
    config = json.loads((deeper / "config.json").read_text())
    config["vision_config"]["num_hidden_layers"] = 2
    (deeper / "config.json").write_text(json.dumps(config))
    assert "lacks" in command("extract", toy_dataset, *tiny.settings(deeper), status=1).stderr
