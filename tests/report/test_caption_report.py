import base64
import codecs
import io
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from footage import CAR, FROG, WHALE, film, show
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from synthetic import DOG, write

import clipsay
from clipsay.cli import app
from clipsay.report.cards import pieces


def save(path, *records):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return path


def cards_in(report):
    data = re.search(r'<script id="data"[^>]*>(.*?)</script>', report.read_text())
    return json.loads(data[1])["cards"]


def cards_of(*files, **options):
    clipsay.write_report(files, output := files[0].with_name("report.html"), **options)
    return cards_in(output)


def said(card):
    return [(s["system"], "".join(p["text"] for p in s["pieces"])) for s in card["sayings"]]


def picture(still):
    return Image.open(io.BytesIO(base64.b64decode(still["url"].partition(",")[2])))


def shows(still, sentence):
    return np.abs(np.mean(picture(still), (0, 1)) - film(sentence)(0, 1, 1)).max() < 12


def test_the_commands_own_captions_get_each_shots_frames(command, toy, tmp_path, monkeypatch):
    show(tmp_path / "videos" / "a.mp4", CAR, FROG)
    monkeypatch.chdir(tmp_path)
    clipsay.write_captions(toy, "videos", "out/captions.jsonl", shots=True)
    assert command("report", "out/captions.jsonl").stderr == "Wrote report.html.\n"
    for card, sentence in zip(cards_in(tmp_path / "report.html"), [CAR, FROG], strict=True):
        assert (card["name"], said(card)) == ("videos/a.mp4", [(0, sentence)])
        assert [shows(still, sentence) for still in card["stills"]["strip"]] == [True] * 4


@pytest.fixture(scope="module")
def toy(toy_model):
    return clipsay.load_model(toy_model)


def test_evidence_between_the_strips_frames_gets_its_own(tmp_path):
    show(tmp_path / "a.mp4", WHALE, *[CAR] * 15, each=0.25)
    words = [{"word": "whale", "support": 1, "time": 0.1}]
    record = {"video": "a.mp4", "caption": "A whale.", "support": 1, "words": words}
    [card] = cards_of(save(tmp_path / "a.jsonl", record))
    [still] = card["stills"]["evidence"]
    assert shows(still, WHALE)
    assert all(shows(still, CAR) for still in card["stills"]["strip"])


@pytest.mark.parametrize(
    ("saved", "size"),
    [({}, (320, 160)), ({"turn": 90}, (320, 160)), ({"pixel_aspect": 2}, (320, 80))],
)
def test_frames_have_the_shape_that_a_player_shows(tmp_path, saved, size):
    write(tmp_path / "a.mp4", film(CAR), seconds=0.5, size=(96, 48), **saved)
    [card] = cards_of(save(tmp_path / "a.jsonl", {"video": "a.mp4", "caption": "A car."}))
    assert picture(card["stills"]["strip"][0]).size == size


@pytest.mark.parametrize(
    "layout",
    [
        lambda records: json.dumps(records),
        lambda records: "\n".join(json.dumps(record, indent=2) for record in records),
        lambda records: "\ufeff" + "\r\n\r\n".join(map(json.dumps, records)),
    ],
)
def test_support_survives_other_ways_to_save_the_records(tmp_path, layout):
    records = [{"id": at, "caption": "A }\n{ dog.", "support": at / 4} for at in (1, 2)]
    (path := tmp_path / "a.json").write_bytes(layout(records).encode())
    assert [card["sayings"][0]["support"] for card in cards_of(path)] == [0.25, 0.5]


def test_systems_are_matched_by_name_and_no_clip_is_dropped(tmp_path, capsys):
    ours = save(
        tmp_path / "ours.jsonl",
        {"video": "cats/1.mp4", "start": 0, "end": 5, "caption": "Cat."},
        {"video": "dogs/1.mp4", "start": 0, "end": 5, "caption": "Dog."},
        {"video": "gone.mp4", "error": "gone.mp4: not a video"},
    )
    (theirs := tmp_path / "theirs.csv").write_text("video,caption\ndogs/1.mp4,Pup.\nx.mp4,Other.\n")
    assert [(card["name"], said(card)) for card in cards_of(ours, theirs)] == [
        ("cats/1.mp4", [(0, "Cat.")]),
        ("dogs/1.mp4", [(0, "Dog."), (1, "Pup.")]),
        ("gone.mp4", [(0, "")]),
        ("x.mp4", [(1, "Other.")]),
    ]
    assert "4 clips shown without frames" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("ours", "theirs", "cards"),
    [
        ({"video": "cars/1.mp4"}, {"video": "frogs/1.mp4"}, 2),
        ({"video": "cars/1.mp4"}, {"video": "copies/1.mp4"}, 1),
        ({"video": "cars/1.mp4", "start": 0, "end": 2}, {"id": "1"}, 1),
        ({"video": "cars/1.mp4", "start": 0, "end": 1}, {"id": "1"}, 2),
        ({"id": "1"}, {"video": "cars/1.mp4", "start": 1, "end": 2}, 2),
        ({"id": "late", "video": "cars/1.mp4", "start": 1, "end": 2}, {"id": "late"}, 1),
    ],
)
def test_only_the_same_footage_shares_a_card(tmp_path, ours, theirs, cards):
    for folder, sentence in {"cars": CAR, "frogs": FROG, "copies": CAR}.items():
        show(tmp_path / folder / "1.mp4", sentence)
    ours = save(tmp_path / "ours.jsonl", ours | {"caption": "Ours."})
    theirs = save(tmp_path / "theirs.jsonl", theirs | {"caption": "Theirs."})
    assert len(cards_of(ours, theirs)) == cards


def test_a_video_in_shots_costs_the_others_neither_their_pairs_nor_their_scores(tmp_path):
    shots = [{"video": "long.mp4", "start": at, "end": at + 5, "caption": "Shot."} for at in (0, 5)]
    ours = save(tmp_path / "ours.jsonl", *shots, {"video": "a.mp4", "caption": "A dog."})
    rows = [{"id": name, "caption": "A dog."} for name in ("long", "a")]
    theirs, truth = save(tmp_path / "theirs.jsonl", *rows), save(tmp_path / "truth.jsonl", *rows)
    cards = cards_of(ours, theirs, references=truth, metrics="rouge")
    assert [len(card["sayings"]) for card in cards] == [1, 1, 2, 1]
    assert "On the 1 of 4 clips" in (tmp_path / "report.html").read_text()


def test_an_odd_row_costs_the_others_no_support(tmp_path):
    rows = [
        {"id": "a", "caption": "A dog.", "support": 0.3},
        {"id": "a"},
        {"id": "b", "captions": ["A dog.", "A cat."], "support": 0.9},
    ]
    (path := tmp_path / "a.jsonl").write_text("".join(map(json.dumps, rows)))
    supports = [[each["support"] for each in card["sayings"]] for card in cards_of(path)]
    assert supports == [[0.3], [None, None]]


def test_evidence_outside_the_video_leaves_the_strip(tmp_path, capsys):
    show(tmp_path / "a.mp4", CAR)
    words = [{"word": "car", "support": 1, "time": time} for time in (-5, 99)]
    record = {"video": "a.mp4", "caption": "A car, a car.", "support": 1, "words": words}
    [card] = cards_of(save(tmp_path / "a.jsonl", record))
    assert (len(card["stills"]["strip"]), card["stills"]["evidence"]) == (4, [])
    assert not capsys.readouterr().err


def test_a_report_does_not_say_where_the_videos_live(tmp_path):
    good, bad = show(tmp_path / "cars" / "a.mp4", CAR), tmp_path / "frogs" / "b.mp4"
    rows = {"video": str(good), "caption": CAR}, {"video": str(bad), "error": f"{bad}: not a video"}
    cards = cards_of(save(tmp_path / "a.jsonl", *rows))
    assert [card["name"] for card in cards] == ["cars/a.mp4", "frogs/b.mp4"]
    assert cards[1]["sayings"][0]["note"] == "frogs/b.mp4: not a video"
    assert str(tmp_path) not in (tmp_path / "report.html").read_text()


def test_scores_are_evaluates_on_the_clips_that_all_systems_have(tmp_path, toy_dataset):
    captions = {"clip0": "a red car", "clip1": "a frog is in the sea"}
    rows = [{"id": name, "caption": text} for name, text in captions.items()]
    more = save(tmp_path / "more.jsonl", *rows, {"id": "clip2", "caption": WHALE})
    fewer = save(tmp_path / "fewer.jsonl", *rows)
    cards = cards_of(more, fewer, references=toy_dataset, metrics="cider")
    expected = clipsay.evaluate(captions, toy_dataset, metrics="cider", subset=True)
    assert (tmp_path / "report.html").read_text().count(f"<td>{expected.cider:.1f}") == 2
    scores = [card["sayings"][0]["scores"].get("CIDEr-D") for card in cards]
    assert scores == [*(clip["cider"] for clip in expected.per_clip), None]
    assert shows(cards[1]["stills"]["strip"][0], FROG)  # Only the references say where it is.


def test_a_folder_of_sidecars_is_a_system_or_the_references(tmp_path):
    for name, sentence in {"a": CAR, "in/b": FROG}.items():
        show(tmp_path / "set" / f"{name}.mp4", sentence).with_suffix(".txt").write_text(sentence)
    cards = cards_of(tmp_path / "set")
    assert [(card["name"], said(card)) for card in cards] == [
        ("a.mp4", [(0, CAR)]),
        ("in/b.mp4", [(0, FROG)]),
    ]
    assert shows(cards[1]["stills"]["strip"][0], FROG)
    ours = save(tmp_path / "ours.jsonl", {"id": "b", "caption": "A frog."})
    [card] = cards_of(ours, references=tmp_path / "set", metrics="rouge")
    assert card["references"] == [FROG]


def test_systems_that_name_a_clip_differently_are_paired_as_evaluate_pairs_them(tmp_path):
    names = {"vid1": "Xy_0_5", "vid2": "Zw_3_9"}
    (ids := tmp_path / "ids.txt").write_text("".join(f"{a} {b}\n" for a, b in names.items()))
    rows = [{"id": name, "caption": text} for name, text in zip(names, [CAR, FROG], strict=True)]
    ours, truth = save(tmp_path / "a.jsonl", *rows), save(tmp_path / "r.jsonl", *rows)
    (theirs := tmp_path / "b.json").write_text(
        json.dumps({"Zw_3_9": "A frog.", "Xy_0_5": "A car."})
    )
    cards = cards_of(ours, theirs, references=truth, ids=ids, metrics="rouge")
    assert list(map(said, cards)) == [[(0, CAR), (1, "A car.")], [(0, FROG), (1, "A frog.")]]
    expected = clipsay.evaluate(ours, truth, against=theirs, ids=ids, metrics="rouge")
    assert f"<td>{expected.against['rouge_l'].score:.1f}" in (tmp_path / "report.html").read_text()


def test_segments_with_their_own_times_are_scored_by_overlap(tmp_path):
    def segments(name, *rows):
        keys = "id", "start", "end", "caption"
        return save(tmp_path / name, *(dict(zip(keys, row, strict=True)) for row in rows))

    show(tmp_path / "a.mp4", CAR, FROG)
    truth = segments("truth.jsonl", ("a", 0, 2, CAR), ("a", 2, 4, FROG), ("b", 0, 2, WHALE))
    ours = segments("ours.jsonl", ("a", 0, 2, CAR), ("a", 2.6, 4, "A frog."), ("b", 0, 2, WHALE))
    theirs = segments("theirs.jsonl", ("a", 0, 2, "A car."), ("a", 1, 4, FROG))
    cards = cards_of(ours, theirs, references=truth, metrics="rouge", videos=tmp_path)
    car, frog = f"0 to 2 s: {CAR}", f"2 to 4 s: {FROG}"
    assert [(card["start"], len(card["sayings"]), card["references"]) for card in cards] == [
        (0, 2, [car]),
        (2.6, 1, [frog]),
        (0, 1, [f"0 to 2 s: {WHALE}"]),
        (1, 1, [car, frog]),
    ]
    assert shows(cards[1]["stills"]["strip"][0], FROG)
    both = clipsay.evaluate(ours, truth, against=theirs, metrics="rouge", subset=True)
    expected = [getattr(both, key) for key in both.keys] + [
        both.against[key].score for key in both.keys
    ]
    text = (tmp_path / "report.html").read_text()
    assert re.findall(r"<td>([\d.]+)", text) == [f"{score:.1f}" for score in expected]
    assert "paired by overlap" in text


def test_a_whole_videos_card_has_frames_beside_another_systems_shots(tmp_path):
    show(tmp_path / "cars" / "a.mp4", CAR, FROG)
    shots = [
        {"video": "cars/a.mp4", "start": at, "end": at + 2, "caption": "Shot."} for at in (0, 2)
    ]
    ours = save(tmp_path / "ours.jsonl", *shots)
    wholes = {"id": "a", "caption": "All."}, {"video": "dogs/a.mp4", "caption": "Another."}
    theirs = save(tmp_path / "theirs.jsonl", *wholes)
    for files in [ours, theirs], [theirs, ours]:
        strips = {said(card)[0][1]: card["stills"]["strip"] for card in cards_of(*files)}
        assert all(map(shows, strips["All."], [CAR, CAR, FROG, FROG]))
        assert (len(strips["All."]), strips["Another."]) == (4, [])


def test_a_note_names_only_options_that_the_command_has(command, tmp_path, toy_dataset):
    ours = save(tmp_path / "a.jsonl", {"id": "clip0", "caption": CAR})
    cards_of(ours, references=toy_dataset, metrics="cider")
    assert "--corpus" in (tmp_path / "report.html").read_text()
    options = "--references", toy_dataset, "--metrics", "cider", "--corpus", toy_dataset
    command("report", ours, *options, cwd=tmp_path)
    assert cards_in(tmp_path / "report.html")[0]["sayings"][0]["scores"]["CIDEr-D"] > 0


@pytest.mark.parametrize("metric", ["faithfulness", "coaha"])
def test_only_the_flagged_occurrence_of_a_word_is_struck(tmp_path, metric):
    ours = save(
        tmp_path / "a.jsonl", {"id": "a", "caption": "A man leaves a car under the leaves."}
    )
    truth = save(tmp_path / "r.jsonl", {"id": "a", "caption": "A man leaves a car."})
    [card] = cards_of(ours, references=truth, metrics=metric)
    found = [(piece["text"], piece["hallucinated"]) for piece in card["sayings"][0]["pieces"]]
    assert found == [("A man leaves a car under the ", False), ("leaves", True), (".", False)]


@pytest.fixture
def run(bundled, tmp_path, monkeypatch, capsys):
    """A command with `--model`, in this process, where the default model is already loaded."""

    def run_command(*arguments):
        assert app([*arguments, "--model", "mine"], standalone_mode=False) == 1
        return capsys.readouterr().out

    models = {Path("mine"): bundled}
    monkeypatch.setattr("clipsay.pipeline.model.load_model", lambda folder, **_: models[folder])
    monkeypatch.chdir(tmp_path)
    return run_command


def test_hits_and_tags_show_their_frames(run, tmp_path):
    (tmp_path / "clips").mkdir()
    for name in "dog.mp4", "copy.mp4":
        shutil.copy(DOG, tmp_path / "clips" / name)
    (tmp_path / "clips" / "bad.mp4").write_text("words")
    options = "--exclude", "copy.*", "--output", "out.html"

    printed = run("search", "a white dog", "clips", "--format", "jsonl", *options)
    hit, [found, failed] = json.loads(printed.splitlines()[0]), cards_in(tmp_path / "out.html")
    assert (found["name"], said(found)) == ("clips/dog.mp4", [(0, hit["caption"])])
    assert found["stills"]["best"] == pytest.approx(hit["time"], abs=0.011)
    assert found["stills"]["best"] in [still["time"] for still in found["stills"]["strip"]]
    assert "not a video" in failed["sayings"][0]["note"]

    printed = run("tag", "clips", "--labels", "dog,bus", "--format", "csv", *options)
    assert printed.encode().startswith(codecs.BOM_UTF8 + b"video,label,")
    _, card = cards_in(tmp_path / "out.html")
    assert (said(card), card["remark"][:13]) == ([(0, "dog")], "Not seen: bus")
    assert len(card["sayings"][0]["stills"]["strip"]) == 4
    with pytest.raises(clipsay.ClipsayError, match=r"must end in \.html"):
        run("tag", "clips", "--labels", "dog", "-o", "a.png")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.mp4", "frames"),
        ("a.json", '{"width": 3}'),
        ("a.jsonl", '{"id": "no caption"}'),
        ("a.jsonl", '{"id": "a", "caption": "A dog.", "support": "high"}'),
        ("a.jsonl", ""),
        ("absent.jsonl", None),
        ("", None),
    ],
)
def test_anything_else_is_told_what_was_expected(tmp_path, name, content):
    if content is not None:
        (tmp_path / name).write_text(content)
    with pytest.raises(
        clipsay.ClipsayError, match=r"expected a run's folder.*file of captions"
    ) as e:
        clipsay.write_report(tmp_path / name, tmp_path / "report.html")
    assert str(e.value).startswith(f"{tmp_path / name}: ")
    assert not (tmp_path / "report.html").exists()


def test_only_a_report_is_overwritten(tmp_path):
    captions = save(tmp_path / "a.jsonl", {"id": "a", "caption": "A dog."})
    assert cards_of(captions) == cards_of(captions)
    (page := tmp_path / "index.html").write_text("<p>Mine.")
    for output, cause in [(page, "not a clipsay report"), (captions, "must end in .html")]:
        before = output.read_text()
        with pytest.raises(clipsay.ClipsayError, match=cause):
            clipsay.write_report(captions, output)
        assert output.read_text() == before


def test_a_word_is_marked_whole_and_in_its_own_place():
    words = [clipsay.Word("man", 0.9, 1), clipsay.Word("man", 0.1, 2)]
    found = [(piece.text, piece.support) for piece in pieces("A woman, a man's man", words)]
    assert found == [("A woman, a ", None), ("man", 0.9), ("'s ", None), ("man", 0.1)]
    words = [clipsay.Word(word, 0.9, 1) for word in ("dog", "back")]
    found = [piece.text for piece in pieces("A dog is back on its back", words)]
    assert found == ["A ", "dog", " is back on its ", "back"]


@pytest.mark.parametrize(
    "marked",
    [
        "A video of a [video] [game].",
        "A [man] [plays] a [video] [game] in this video.",
        "The camera zooms in on the [security] [camera].",
        "The [dog] [faces] the [security] [camera], and then the camera.",
        "zorp, a [man] [holds] a [zorp].",
        "A video of a [dog] that is back on its [back].",
        "My dog, a [dog] is [running].",  # After `--prefix`.
    ],
)
def test_an_occurrence_that_was_not_judged_is_not_shaded(marked):
    words = [clipsay.Word(word, 0.9, 1) for word in re.findall(r"\[(\w+)]", marked)]
    found = pieces(re.sub(r"[][]", "", marked), words)
    assert "".join(f"[{p.text}]" if p.support else p.text for p in found) == marked


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.text("ab -*"), st.lists(st.text("ab-*", max_size=3)), st.sets(st.integers(0, 9)))
def test_the_pieces_always_spell_the_caption(caption, words, starts):
    hallucinated = [(start, start + 2) for start in starts]
    judged = [clipsay.Word(word, 0.5, 0) for word in words]
    assert "".join(piece.text for piece in pieces(caption, judged, hallucinated)) == caption
