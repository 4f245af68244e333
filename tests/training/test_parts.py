import json

import pytest

from clipsay.errors import DatasetError
from clipsay.training.parts import read_parts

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
        ({"a": None, "b": None}, {}, ["a b", ""]),
        ({"a": "fold1", "b": "fold2"}, {"val_split": "fold2"}, ["a", "b"]),
    ],
)
def test_a_test_split_is_trained_on_only_when_named(tmp_path, splits, options, expected):
    assert names(read_parts(dataset(tmp_path / "all.jsonl", splits), **options)) == expected


def test_a_file_given_twice_validates_on_its_validation_split(tmp_path):
    path = dataset(tmp_path / "all.jsonl", MIXED)
    assert names(read_parts(path, path)) == ["a e", "b"]


def test_a_file_of_test_clips_is_refused(tmp_path):
    with pytest.raises(DatasetError, match="no training split"):
        read_parts(dataset(tmp_path / "all.jsonl", {"a": "test", "b": "test"}))


def test_ids_bring_msvds_standard_splits(tmp_path):
    (tmp_path / "ids.txt").write_text("a vid1200\nb vid1201\nc vid1301\n")
    path = dataset(tmp_path / "all.jsonl", dict.fromkeys("abc"))
    parts = read_parts(path, ids=tmp_path / "ids.txt")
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
