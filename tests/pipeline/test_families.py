"""What every family's captioner and checker promise, on real scenes."""

import json
import shutil
from itertools import pairwise

import pytest
import stored_models
from photographs import slide_show

import clipsay
from clipsay.datasets import Clip
from clipsay.models.settings import FAMILIES


@pytest.fixture(scope="module")
def vlm(bundled):
    return bundled


@pytest.fixture(scope="module")
def thvc(toy_model):
    return clipsay.load_model(toy_model)


@pytest.fixture(scope="module")
def grounded(tmp_path_factory):
    return clipsay.load_model(stored_models.grounded(tmp_path_factory.mktemp("grounded")))


@pytest.fixture(scope="module")
def boundary(command, toy_dataset, tiny_backbone, tmp_path_factory):
    backbone = json.dumps({"name": str(tiny_backbone), "size": 32})
    changes = f"appearance.backbone={backbone}", "width=32", "frames=4", "min_count=1", "epochs=3"
    options = [word for change in changes for word in ("--set", change)]
    folder, data = tmp_path_factory.mktemp("boundary"), [toy_dataset, "--val", toy_dataset]
    command("train", *data, "--preset", "boundary", *options, "--output", folder)
    return clipsay.load_model(folder)


@pytest.fixture(scope="module", params=FAMILIES)
def model(request):
    """A new family fails here until it has a fixture above."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return slide_show(tmp_path_factory.mktemp("shots") / "a.mp4", "cat", "coffee", "rocket")


@pytest.fixture(scope="module")
def shots(model, video):
    [parts] = map(list, model.reader.parts([Clip("", video=video)], shots=True))
    assert [(part.start, part.end) for part in parts] == [(0, 2), (2, 4), (4, 6)]
    return parts


def test_a_captioner_writes_a_sentence_for_each_span_whatever_its_batch(model, shots):
    together = model.captioner.write(shots, "default")
    assert model.captioner.write(shots[1:2], "default") == together[1:2]
    for said, shot in zip(together, shots, strict=True):
        assert (said.video, said.start, said.end) == (None, shot.start, shot.end)
        assert said.caption[0].isupper()
        assert said.caption.endswith(".")
        assert all(word.word in said.caption for word in said.words)
        assert (said.support is None) == (model.captioner.checker is None)


def test_subtitles_cover_the_video_and_a_second_run_leaves_them(model, video, tmp_path, capsys):
    said = list(model.caption_all(video, shots=True))
    assert (said[0].start, said[-1].end) == (0, 6)
    assert all(a.end == b.start and a.caption != b.caption for a, b in pairwise(said))
    for _ in range(2):
        assert clipsay.write_captions(model, video, path := tmp_path / "a.srt") == []
        assert path.read_text() == clipsay.subtitles(said, "srt")
    assert capsys.readouterr().err.count("Skipping 1 of 1") == 1


def test_a_bad_file_costs_only_its_own_caption(model, video, tmp_path):
    (tmp_path / "a.mp4").touch()
    shutil.copy(video, tmp_path / "b.mp4")
    failure, said = model.caption_all(tmp_path, start=2, end=4)
    assert "empty" in failure.error
    assert said.caption == model.caption(video, start=2, end=4).caption


def test_a_checker_judges_each_word_of_each_claim_alone(model, video):
    checker, reader = model.clip_checker.checker, model.clip_checker.reader
    features = reader.features(Clip("", video=video, start=2, end=4))
    claims = [checker.claim(text) for text in ("A red car is driving.", "a frog", "no frog")]
    verdicts = checker.check(features, claims)
    (support, words), (frog, _), (no_frog, _) = (verdict.supports() for verdict in verdicts)
    assert [word.word for word in words] == ["red", "car", "driving"]
    assert all(0 <= word.support <= 1 and 2 <= word.time <= 4 for word in words)
    assert (support < 0.5) == any(word.support < 0.5 for word in words)
    assert frog + no_frog == pytest.approx(1, abs=1e-3)
    assert checker.check(features, claims[:1])[0].supports() == (support, words)
    with pytest.raises(clipsay.ClipsayError, match="empty"):
        checker.claim(" ")
