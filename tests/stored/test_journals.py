"""Results that 0.1.0 wrote still resume, here in another place than they were written in.

format-1/results is from its `write_captions`, with the model in format-1/default.
"""

import json
import os
import shutil
from pathlib import Path

import pytest
from footage import CAR, FROG, WHALE
from stored_models import FORMAT_1

import clipsay


@pytest.fixture(autouse=True)
def results(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FORMAT_1 / "results", tmp_path / "results"))
    for video in Path("archive").glob("*.mp4"):
        os.utime(video, (1_700_000_000, 1_700_000_000))  # Git does not keep the time.


def captions(name):
    return [json.loads(line).get("caption") for line in Path(name).read_text().splitlines()]


@pytest.mark.parametrize(
    ("output", "shots"), [("out.jsonl", True), ("out.txt", None), ("archive", None)]
)
def test_the_same_model_skips_what_is_finished(capsys, monkeypatch, output, shots):
    def finished():
        texts = (path.read_text() for path in sorted(Path().glob("**/[!.]*.[jst]*")))
        return [line for text in texts for line in text.splitlines() if "c.mp4" not in line]

    # The journals know the model by its config's digest, so its backbone must keep its old name.
    monkeypatch.setattr("clipsay.backbones.hub.identity", str)
    model, before = clipsay.load_model(FORMAT_1 / "default", cache=False), finished()
    for _ in ("as it was stored", "and as it is now"):
        assert not clipsay.write_captions(model, "archive", output, shots=shots, exclude="c.mp4")
        assert "Skipping 2 of 2" in capsys.readouterr().err
        assert finished() == before


def test_another_model_is_not_refused_and_loses_nothing(toy_model):
    model = clipsay.load_model(toy_model)
    Path("archive/b.mp4").unlink()
    for output in ("out.jsonl", "out.json", "archive"):
        assert not clipsay.write_captions(model, "archive/a.mp4", output, prefix="New: ")
    assert captions("out.jsonl") == [FROG, WHALE, f"New: {CAR}"]
    assert "New: " in Path("archive/a.srt").read_text()
    # Despite its name, 0.1.0 wrote it as JSON Lines.
    assert Path("out.json.1").read_text() == (FORMAT_1 / "results" / "out.json").read_text()
    assert len(json.loads(Path("out.json").read_text())) == 1
