import json

import pytest
import tiny
from synthetic import scene, write


@pytest.fixture(scope="session")
def tiny_vlm(tmp_path_factory):
    return tiny.smolvlm(tmp_path_factory.mktemp("smolvlm"))


@pytest.fixture(scope="session")
def tiny_settings(tiny_vlm):
    return [f"pictures={json.dumps({'name': str(tiny_vlm), 'size': 192})}", "mixed_precision=no"]


@pytest.fixture(scope="session")
def patches(tmp_path_factory):
    """A dataset of four made-up scenes."""
    folder = tmp_path_factory.mktemp("patches")
    names = ["a ball on red", "a ball on green", "a moon at dusk", "a lamp in fog"]
    rows = [
        {"video": write(folder / f"{n}.mp4", scene(n)).name, "caption": name}
        for n, name in enumerate(names)
    ]
    (folder / "clips.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return folder / "clips.jsonl"
