import csv
import json

import pytest
from synthetic import DOG, dog, joined, scene, write

import clipsay


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tag")
    shots = joined([scene(1), dog()], every=1.5)
    write(folder / "=1+1.mp4", shots, seconds=3, size=(320, 180))
    (folder / "empty.mp4").touch()
    return folder


def test_each_label_gets_a_support_and_its_spans(bundled, folder):
    animal, person, failure = bundled.tag(folder, "animal, person,,animal")
    assert (animal.label, animal.spans, person.spans) == ("animal", ((1.5, 3),), ())
    assert animal.support > 0.5 > person.support
    assert "empty" in failure.error


def test_the_command_writes_records_and_rows_that_stay_text(command, folder):
    arguments = "tag", "=1+1.mp4", "empty.mp4", "--labels", "dog", "--format"
    lines = command(*arguments, "jsonl", cwd=folder, status=1).stdout.splitlines()
    record, failure = map(json.loads, lines)
    support = record["support"]
    assert record == {"video": "=1+1.mp4", "label": "dog", "support": support, "spans": [[1.5, 3]]}
    assert failure.keys() == {"video", "error"}
    [row] = csv.DictReader(command(*arguments, "csv", cwd=folder, status=1).stdout.splitlines())
    assert [*row.values()] == ["'=1+1.mp4", "dog", str(support), "1.5 to 3.0"]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [(" , ", "give from 1"), ("the", "no content"), ("犬", "not in English"), ("a" * 201, "limit")],
    ids=range(4),
)
def test_a_bad_label_is_refused_before_any_video_is_read(bundled, labels, cause):
    with pytest.raises(clipsay.ClipsayError, match=cause):
        bundled.tag(DOG.with_name("gone.mp4"), labels)
