"""The manual's commands for all of MSVD and MSR-VTT, on ten clips in their authors' layouts."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

MANUAL = (Path(__file__).parents[2] / "docs" / "papers.md").read_text()


def msvd(folder, videos, sentences):
    """Of its 1,970 names, six in the training split have a caption, and two in each other."""
    names = sorted(f"{'-0A_a'[n % 5]}{n:010}_{n % 7}_{n % 7 + 5}" for n in range(1970))
    (folder / "YouTubeClips").mkdir()
    for name in names:
        (folder / "YouTubeClips" / f"{name}.avi").touch()
    lines = ["# English descriptions, one on each line", "#", ""]
    places = [0, 1, 2, 3, 4, 1199, 1200, 1299, 1300, 1969]
    for at, video, sentence in zip(places, videos, sentences, strict=True):
        shutil.copy(video, folder / "YouTubeClips" / f"{names[at]}.avi")
        lines.append(f"{names[at]} {sentence.capitalize()}.")
    (folder / "AllVideoDescriptions.txt").write_text("\n".join(lines))


def msrvtt(folder, videos, sentences):
    splits = ["train"] * 6 + ["validate"] * 2 + ["test"] * 2
    for name, part, numbers in [("train_val", "TrainVal", range(8)), ("test", "Test", [8, 9])]:
        (folder / f"{part}Video").mkdir()
        about = {"info": {"year": "2016"}, "videos": [], "sentences": []}
        for n in numbers:
            shutil.copy(videos[n], folder / f"{part}Video" / f"video{n}.mp4")
            clip = {"video_id": f"video{n}"}
            source = {"start time": 137.7, "end time": 149.4, "url": "a link"}
            about["videos"].append(clip | source | {"id": n, "category": n, "split": splits[n]})
            about["sentences"].append(clip | {"sen_id": n, "caption": sentences[n]})
        (folder / f"{name}_videodatainfo.json").write_text(json.dumps(about))


@pytest.mark.parametrize(("lay_out", "mark"), [(msvd, "YouTubeClips"), (msrvtt, "videodatainfo")])
def test_each_command_trains_on_six_and_tests_on_two(
    lay_out, mark, cli, toy_dataset, tiny_backbone, sentences, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr("clipsay.metrics.meteor.tables.installed", lambda: False)  # Slow to index.
    monkeypatch.chdir(tmp_path)
    lay_out(tmp_path, sorted(toy_dataset.parent.glob("clip?.mp4")), sentences)
    [block] = [each for each in re.findall(r"```sh\n(.*?)```", MANUAL, re.S) if mark in each]
    backbone = json.dumps({"name": str(tiny_backbone), "size": 32})
    tables = []
    for line in block.replace("\\\n", "").splitlines():
        if not line.startswith("clipsay"):
            subprocess.run(line, shell=True, check=True)
            continue
        streams = ["appearance", "motion", "object"] if " thvc " in line else ["appearance"]
        small = ["width=8", "epochs=1", *(f"{name}.backbone={backbone}" for name in streams)]
        cli(*shlex.split(line)[1:], "--seeds=1", *(f"--set={change}" for change in small))
        tables.append(capsys.readouterr().out)
    assert len(tables) == 2
    for table in tables:
        assert "Training clips: 6." in table
        assert re.findall(r"## On .* \((.*)\)", table) == ["2 clips"]
        assert "| The paper, on MSVD |" in table
