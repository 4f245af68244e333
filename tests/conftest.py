import json
import os
import signal
import subprocess
import sys

import pytest

CONVERT = """if True:
    import os
    from clipsay.backbones.towers import text_side, vision_graph
    from clipsay.backbones.graphs import Engine
    from clipsay.backbones.language import LanguageModel
    from clipsay.training.presets import preset
    os.nice(10)
    recipe, engine = preset("default").recipe, Engine()
    vision_graph(recipe.backbones[0], recipe.frames, engine)
    vision_graph(recipe.pictures, 1, engine)
    LanguageModel(recipe.pictures.name, engine)
    text_side(recipe.backbones[0].name, engine)
"""


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    """Every run leaves the user's cache alone, and converts its graphs afresh.

    To save minutes, `CLIPSAY_TEST_GRAPHS` may name a folder of graphs that runs share.
    """
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLIPSAY_CACHE", str(folder := tmp_path_factory.mktemp("cache")))
        if shared := os.environ.get("CLIPSAY_TEST_GRAPHS"):
            (folder / "graphs").symlink_to(shared)
        # The default model's take minutes, so a spare core makes them while other tests run.
        alone = os.environ | {"OMP_NUM_THREADS": "1"}
        converting = subprocess.Popen(
            [sys.executable, "-c", CONVERT], env=alone, start_new_session=True
        )
        yield folder
        if converting.poll() is None:
            os.killpg(converting.pid, signal.SIGKILL)
        converting.wait()


def pytest_collection_modifyitems(items):
    """Those that need the default model at once, or an idle machine, go last."""
    items.sort(key=lambda item: item.path.parent.name in ("pipeline", "checking", "cluster"))


@pytest.fixture(scope="session")
def command():
    """Runs `clipsay` as a user would, and checks its exit status."""

    def run(*arguments, status=0, env=None, **options):
        done = subprocess.run(
            [sys.executable, "-m", "clipsay", *map(str, arguments)],
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
            **options,
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def bundled(cache):
    import clipsay

    return clipsay.load_model()


@pytest.fixture(scope="session")
def tiny_backbone(tmp_path_factory):
    import tiny

    return tiny.siglip(tmp_path_factory.mktemp("siglip"))


@pytest.fixture(scope="session")
def grounded_settings(tiny_backbone):
    backbone = json.dumps({"name": str(tiny_backbone), "size": 32})
    small = ["width=64", "word_width=32", "dropout=0", "learning_rate=0.01"]
    return [*small, f"appearance.backbone={backbone}", f"motion.backbone={backbone}"]


@pytest.fixture(scope="session")
def toy_dataset(tmp_path_factory):
    import tiny

    return tiny.dataset(tmp_path_factory.mktemp("toy"))


@pytest.fixture(scope="session")
def toy_training(toy_dataset, tiny_backbone):
    """The arguments of `clipsay train`, less `--output`, that learn the toy dataset in seconds."""
    import tiny

    return ["train", toy_dataset, "--val", toy_dataset, *tiny.settings(tiny_backbone)]


@pytest.fixture(scope="session")
def toy_model(command, toy_training, tmp_path_factory):
    command(*toy_training, "--output", folder := tmp_path_factory.mktemp("model"))
    return folder
