import json
import os
import shutil
from itertools import islice

import pytest
from footage import CAR, FROG, WHALE, film, show
from synthetic import BAD, ORDINARY, SECONDS, truncate, write

import clipsay
from clipsay import Caption, Failure, Word
from clipsay.features.extractor import Extractor
from clipsay.pipeline import merging
from clipsay.pipeline.merging import merged
from clipsay.video import Decoder


@pytest.fixture(scope="module")
def model(toy_model):
    return clipsay.load_model(toy_model)


@pytest.fixture(scope="module")
def long_video(tmp_path_factory):
    return show(tmp_path_factory.mktemp("long") / "a.mp4", CAR, FROG, FROG, each=21, fps=2)


@pytest.fixture
def calls(monkeypatch):
    """The name of each costly call that is made."""
    made = []

    def record(owner, name, label):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: made.append(label) or real(*given))

    record(Extractor, "start", "backbones")
    record(Decoder, "_ask", "decoder")
    record(clipsay.caching, "file_digest", "digest")
    return made


def said(results):
    return [(round(result.start, 2), round(result.end, 2), result.caption) for result in results]


@pytest.mark.parametrize("kind", ORDINARY)
def test_footage_gets_one_description_however_it_is_saved(model, tmp_path, kind):
    def cut(time, *size):
        return film(CAR if time < 0.68 else WHALE)(time, *size)

    video = ORDINARY[kind].save(tmp_path, cut)
    assert said(model.caption_all(video, shots=True)) == [(0, 0.7, CAR), (0.7, SECONDS, WHALE)]
    assert said([model.caption(video, start=0.7)]) == [(0.7, SECONDS, WHALE)]


def test_a_single_frame_is_described(model, tmp_path):
    video = write(tmp_path / "a.mp4", film(FROG), seconds=0.1)
    for shots in (False, True):
        assert said(model.caption_all(video, shots=shots)) == [(0, 0.1, FROG)]


def test_what_is_no_video_fails_by_name_among_the_rest(model, tmp_path):
    good = show(tmp_path / "good.mp4", CAR)
    for number, kind in enumerate(sorted(BAD.keys() - {"text"})):  # That one reads as a dataset.
        (folder := tmp_path / str(number)).mkdir()
        bad = BAD[kind].save(folder)
        failure, caption = model.caption_all([bad, good], shots=[None, True][number % 2])
        assert failure.error.startswith(f"{bad}: ")
        assert caption.caption == CAR


def test_a_long_video_is_cut_and_the_parts_of_a_take_are_merged(model, long_video):
    assert said(model.caption_all(long_video)) == [(0, 21, CAR), (21, 63, FROG)]


def test_no_shots_a_short_span_and_a_row_give_one_caption(model, long_video, tmp_path):
    (rows := tmp_path / "rows.jsonl").write_text(json.dumps({"video": str(long_video)}))
    assert len(list(model.caption_all(long_video, shots=False))) == 1
    assert len(list(model.caption_all(long_video, start=4))) == 1
    assert len(list(model.caption_all(rows, shots=True))) == 1


def test_the_command_prints_the_shots_of_a_span(command, toy_model, long_video):
    done = command("caption", long_video, "--model", toy_model, "--shots", "--start=15", "--end=30")
    assert done.stdout.splitlines() == [
        f"[00:00:15.000 --> 00:00:21.000] {CAR}",
        f"[00:00:21.000 --> 00:00:30.000] {FROG}",
    ]


@pytest.mark.parametrize("span", [(-1, None), (2, 2), (None, 0), (float("nan"), None)])
def test_a_span_that_is_none_is_refused(model, long_video, span):
    with pytest.raises(clipsay.ClipsayError, match="span"):
        model.caption_all(long_video, start=span[0], end=span[1])


def test_a_truncated_download_says_where_it_stops(model, tmp_path, capsys):
    video = truncate(show(tmp_path / "a.mkv", CAR, FROG, WHALE, each=4, keyframes=2), 0.6)
    assert not clipsay.write_captions(model, video, format="jsonl", shots=True)
    out, err = capsys.readouterr()
    first, last = map(json.loads, out.splitlines())
    assert (first["caption"], last["caption"]) == (CAR, FROG)
    assert f"{video}: the file is cut short: its video stops at {last['end']:.1f} s" in err


@pytest.mark.parametrize("shots", [True, None])
def test_a_copy_is_computed_once_and_a_rerun_reads_nothing(model, tmp_path, calls, shots):
    show(tmp_path / "a.mp4", CAR, FROG, each=1.7 if shots else 1.9)
    shutil.copy(tmp_path / "a.mp4", tmp_path / "b.mp4")
    first = list(model.caption_all(tmp_path, shots=shots))
    assert calls.count("backbones") == len(first) / 2
    assert calls.count("decoder") == 2  # Once for its length.
    calls.clear()
    assert list(model.caption_all(tmp_path, shots=shots)) == first
    assert not calls
    os.utime(tmp_path / "a.mp4", (0, 0))
    assert list(model.caption_all(tmp_path, shots=shots)) == first
    assert calls == ["digest"]


def test_a_clip_on_many_rows_is_read_once_without_a_cache(toy_model, tmp_path, calls):
    show(tmp_path / "a.mp4", CAR, FROG)
    spans = [{"video": "a.mp4", "end": 2}, {"video": "a.mp4", "start": 2}, {"video": "gone.mp4"}]
    (rows := tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, spans * 20)))
    results = clipsay.load_model(toy_model, cache=False).caption_all(rows)
    assert [getattr(result, "caption", None) for result in results] == [CAR, FROG, None] * 20
    assert (calls.count("decoder"), calls.count("backbones")) == (3, 2)


def test_results_come_before_the_end_and_an_interrupted_video_resumes(model, tmp_path, calls):
    video = show(tmp_path / "a.mp4", *[CAR, FROG] * 10, each=1.1)
    first = list(islice(model.caption_all(video, shots=True), 10))
    assert calls.count("backbones") < 20
    calls.clear()
    whole = list(model.caption_all(video, shots=True))
    assert (whole[:10], len(whole)) == (first, 20)
    assert calls.count("backbones") <= 10


def caption(start, end, text, support=None, words=()):
    return Caption("a.mp4", start, end, text, support, tuple(Word(*word) for word in words))


def test_merging_averages_the_sentence_and_keeps_each_words_best_evidence():
    first = caption(0, 1, "A dog runs.", 0.9, [("dog", 0.9, 0.5), ("runs", 0.2, 0.5)])
    second = caption(1, 4, "The dog is running.", 0.5, [("dog", 0.7, 2), ("running", 0.6, 3)])
    both = caption(0, 4, "A dog runs.", pytest.approx(0.6), [("dog", 0.9, 0.5), ("runs", 0.6, 3)])
    failure = Failure("a.mp4", "a.mp4: the decoder crashed")
    assert list(merged([first, second, failure])) == [both, failure]


@pytest.mark.parametrize(
    ("texts", "words"),
    [
        (["A dog chases a cat.", "A cat chases a dog."], 3),
        (["A red car.", "A blue car."], 2),
        (["犬が走る", "猫が寝る"], 0),
    ],
)
def test_different_claims_stay_apart(texts, words):
    shots = [caption(n, n + 1, t, words=[("", None, None)] * words) for n, t in enumerate(texts)]
    assert list(merged(shots)) == shots


def test_shots_can_stay_apart_and_take_a_prefix(command, toy_model, model, tmp_path, monkeypatch):
    monkeypatch.setattr(merging, "say_the_same", lambda first, second: True)
    video = show(tmp_path / "a.mp4", CAR, FROG)
    assert said(model.caption_all(video, shots=True, prefix="ohwx, ")) == [(0, 4, f"ohwx, {CAR}")]
    assert said(model.caption_all(video, merge=False)) == [(0, 2, CAR), (2, 4, FROG)]
    shutil.copy(video, tmp_path / "b.lrv")
    options = "--no-merge", "--prefix", "x ", "--exclude", "*.LRV", "--format", "jsonl"
    done = command("caption", tmp_path, "--model", toy_model, *options)
    captions = [json.loads(line)["caption"] for line in done.stdout.splitlines()]
    assert captions == [f"x {CAR}", f"x {FROG}"]
    assert f"{tmp_path}: passed over 1 excluded video\n" in done.stderr
