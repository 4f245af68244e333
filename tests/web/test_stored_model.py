"""The server on a model that needs no training, so that `make lowest` can afford it."""

import shutil
from pathlib import Path

from footage import FROG

import clipsay

STORED = Path(__file__).parents[1] / "stored/format-1"


def test_a_stored_model_is_served(start_server, toy_dataset, tmp_path):
    run = shutil.copytree(STORED / "default", tmp_path / "run")
    for path in run.glob("*.json"):
        path.write_text(path.read_text().replace("/BACKBONE", str(STORED / "backbone")))
    with start_server(clipsay.load_model(run)) as server:
        status, records = server.post("/caption", toy_dataset.with_name("clip1.mp4"))
        assert (status, [record["caption"] for record in records]) == (200, [FROG])
        assert server.ask("/caption", server.form(b"cut off")[:-30])[0] == 400
