"""What a release stored still opens. format-1 is a toy run of 0.1.0's default preset."""

import shutil
from pathlib import Path

from footage import FROG, SENTENCES

import clipsay

STORED = Path(__file__).with_name("format-1")


def test_the_old_default_captions_checks_reports_and_trains_on(command, toy_dataset, tmp_path):
    run = shutil.copytree(STORED / "default", tmp_path / "run")
    for path in run.glob("*.json"):
        path.write_text(path.read_text().replace("/BACKBONE", str(STORED / "backbone")))
    model = clipsay.load_model(run)
    assert [*map(str, model.caption_all(toy_dataset))][:9] == SENTENCES[:9]
    assert model.check(toy_dataset.with_name("clip1.mp4"), FROG).support > 0.5
    clipsay.write_report(run, tmp_path / "run.html")
    assert "CIDEr" in (tmp_path / "run.html").read_text()
    data = toy_dataset, "--val", toy_dataset
    command("train", *data, "--from", run, "--epochs", 1, "--output", tmp_path / "more")
    assert clipsay.load_model(tmp_path / "more").folder.config.network.architecture == "grounded"
