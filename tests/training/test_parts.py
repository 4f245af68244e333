import json

import pytest

from clipsay.datasets import Clip
from clipsay.errors import DatasetError
from clipsay.training.splits import read_splits, set_aside

MIXED = {"a": "train", "b": "validate", "c": "test", "d": "public_test", "e": "Train"}


def dataset(path, splits):
    rows = ({"id": name, "caption": "a dog", "split": split} for name, split in splits.items())
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def names(parts):
    return [" ".join(c.id for c in part or ()) for part in (parts.training, parts.validation)]


@pytest.mark.parametrize(
    ("splits", "options", "expected"),
    [
        (MIXED, {}, ["a e", "b"]),
        (MIXED, {"split": "test"}, ["c", "b"]),
        (MIXED, {"split": "val"}, ["b", ""]),
        (MIXED, {"val_split": "test"}, ["a e", "c"]),
        ({"a": None, "b": "test"}, {}, ["a", ""]),
        ({"a": "train", "b": "held-out", "c": "holdout"}, {}, ["a", ""]),
        ({"a": None, "b": None}, {}, ["a b", ""]),
        ({"a": "fold1", "b": "fold2"}, {"val_split": "fold2"}, ["a", "b"]),
    ],
)
def test_a_test_split_is_trained_on_only_when_named(tmp_path, splits, options, expected):
    assert names(read_splits(dataset(tmp_path / "all.jsonl", splits), **options)) == expected


def test_a_file_given_twice_validates_on_its_validation_split(tmp_path):
    path = dataset(tmp_path / "all.jsonl", MIXED)
    assert names(read_splits(path, path)) == ["a e", "b"]


def test_a_file_of_test_clips_is_refused(tmp_path):
    with pytest.raises(DatasetError, match="no training split"):
        read_splits(dataset(tmp_path / "all.jsonl", {"a": "test", "b": "test"}))


def test_validation_cannot_take_every_clip(tmp_path):
    with pytest.raises(DatasetError, match="leaves no clip to train on"):
        read_splits(dataset(tmp_path / "all.jsonl", MIXED), val_split="train")


def test_spans_of_one_video_are_set_aside_together():
    clips = [Clip(f"{video}#t={at}", ("a dog",)) for video in range(30) for at in range(4)]
    rest, aside = set_aside(clips, "validation")
    assert (len(rest), len(aside)) == (108, 12)
    assert {clip.names for clip in rest}.isdisjoint(clip.names for clip in aside)
    assert len(set_aside(clips[:8], "validation")[1]) == 2
    with pytest.raises(DatasetError, match="give --val"):
        set_aside(clips[:2], "validation")


def test_text_about_a_test_clip_is_not_learnt(cli, toy_dataset, tmp_path, monkeypatch):
    splits = ["train", "val", "val", "test"]
    rows = (
        {"video": str(toy_dataset.with_name(f"clip{at}.mp4")), "caption": "a dog", "split": split}
        for at, split in enumerate(splits)
    )
    (tmp_path / "all.jsonl").write_text("\n".join(map(json.dumps, rows)))
    text = {name: ["a cat"] for name in ("clip0", "clip1", "clip3", "other")}
    (tmp_path / "text.json").write_text(json.dumps(text))
    learnt = []
    monkeypatch.setattr(
        "clipsay.training.train._learn", lambda given, *_: learnt.extend(given.text)
    )
    cli(
        "train",
        tmp_path / "all.jsonl",
        "--text",
        tmp_path / "text.json",
        "--output",
        tmp_path / "x",
    )
    assert [clip.id for clip in learnt] == ["other"]


def test_ids_bring_msvds_standard_splits(tmp_path):
    (tmp_path / "ids.txt").write_text("a vid1200\nb vid1201\nc vid1301\n")
    path = dataset(tmp_path / "all.jsonl", dict.fromkeys("abc"))
    parts = read_splits(path, ids=tmp_path / "ids.txt")
    assert (names(parts), [clip.id for clip in parts.test]) == (["a", "b"], ["c"])


def test_extract_takes_only_the_splits_it_is_given(
    cli, toy_training, toy_dataset, tmp_path, capsys
):
    rows = [
        {"video": str(toy_dataset.with_name(f"clip{at}.mp4")), "split": split}
        for at, split in enumerate(["train", "val", "test"])
    ]
    (tmp_path / "all.jsonl").write_text("\n".join(map(json.dumps, rows)))
    splits = "--split", "train", "--val-split", "val"
    cli("extract", tmp_path / "all.jsonl", *splits, *toy_training[4:])
    assert "2 of 2 clips" in capsys.readouterr().err
