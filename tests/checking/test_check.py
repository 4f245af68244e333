"""The bundled model on real footage."""

import json
import re
import shutil

import numpy as np
import pytest
from synthetic import DOG, dog, joined, scene, write

import clipsay
from clipsay.datasets import Clip

TRUE, FALSE = "A white dog is lying on the floor.", "A white horse is lying on the floor."


def supports(checked):
    return {word.word: word.support for word in checked.words}


def test_the_wrong_word_is_the_weakest(bundled):
    right, wrong = bundled.check(DOG, TRUE), bundled.check(DOG, FALSE)
    assert list(supports(wrong)) == ["white", "horse", "lying", "floor"]
    assert min(wrong.words, key=lambda word: word.support).word == "horse"
    assert supports(right)["dog"] > 0.8 > 0.3 > supports(wrong)["horse"]
    assert right.support > 0.5 > wrong.support
    assert [word for word, support in supports(wrong).items() if support < 0.5] == ["horse"]
    assert all(right.start <= word.time <= right.end for word in right.words)


def test_a_caption_has_the_support_that_checking_it_gives(bundled):
    for brief in (False, True):
        said = bundled.caption(DOG, brief=brief)
        assert bundled.check(DOG, said.caption) == said
        assert said.support > 0.5


def test_several_sentences_and_rare_words(bundled):
    found = supports(bundled.check(DOG, "A Samoyed rests. A bulldozer stands by a minaret!"))
    assert found["Samoyed"] > max(found["bulldozer"], found["minaret"])


@pytest.mark.parametrize(("seconds", "fps"), [(8, 4), (64, 1)])
def test_evidence_is_timed_where_it_shows(bundled, tmp_path, seconds, fps):
    def film(time, *size):
        return dog()(time, *size) if time >= 0.75 * seconds else np.zeros((180, 320, 3), np.uint8)

    video = write(tmp_path / "late.mp4", film, seconds=seconds, fps=fps, size=(320, 180))
    [word] = bundled.check(video, "a dog").words
    assert word.time >= 0.75 * seconds
    assert word.support > 0.5
    [row] = bundled.check_all([Clip("row", ("a dog",), video)])
    assert row.words == (word,)


@pytest.mark.parametrize(
    ("draw", "word"),
    [
        (lambda random: np.full((200, 350, 3), 3), "black"),
        (lambda random: np.full((200, 350, 3), (20, 40, 200)), "blank"),
        (lambda random: random.integers(256, size=(200, 350, 3)), "noise"),
    ],
)
def test_a_picture_of_nothing_gets_no_scene(bundled, draw, word):
    random = np.random.default_rng(1)
    frames = [draw(random).astype(np.uint8) for _ in range(4)]
    assert word in bundled.caption(frames).caption
    assert bundled.check(frames, "a man is talking").support < 0.1


@pytest.mark.parametrize(
    ("caption", "cause"),
    [
        (" ", "empty"),
        ("it is of the", "no content words"),
        ("Un chien blanc est couché sur le sol", "not in English"),
        ("Ein Hund liegt auf dem Boden", "not in English"),
        ("一只狗躺在地上", "not in English"),
        ("a dog " * 2000, "limit"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_checked_says_why(bundled, caption, cause):
    with pytest.raises(clipsay.ClipsayError, match=cause):
        bundled.check(DOG, caption)


@pytest.mark.parametrize("caption", ["minecraft gameplay", "Las Vegas at night", "dog"])
def test_terse_english_is_english(bundled, caption):
    assert bundled.check(DOG, caption).words


def test_the_command_marks_doubt_and_can_be_a_gate(command):
    assert "[horse?]" in command("check", DOG, FALSE).stdout
    assert "[dog?]" not in command("check", DOG, TRUE, "--fail-under", 0.5).stdout
    assert "under 0.5" in command("check", DOG, FALSE, "--fail-under", 0.5, status=1).stderr
    command("check", DOG, status=2)


def test_a_dataset_gives_a_line_for_each_caption(command, tmp_path):
    rows = [
        {"video": str(DOG), "captions": [TRUE, "", FALSE]},
        {"video": "gone.mp4", "caption": TRUE},
    ]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    done = command("check", tmp_path / "rows.jsonl", "--format", "jsonl", status=1)
    right, empty, wrong, gone = map(json.loads, done.stdout.splitlines())
    assert (right["caption"], wrong["caption"]) == (TRUE, FALSE)
    assert right["support"] > wrong["support"]
    assert "empty" in empty["error"]
    assert "gone.mp4" in gone["error"]


def test_a_papers_model_checks_as_the_bundled_one_does(bundled, toy_model):
    assert clipsay.load_model(toy_model).check(DOG, FALSE) == bundled.check(DOG, FALSE)


def test_a_short_video_is_checked_shot_by_shot(bundled, tmp_path):
    films = [scene(1), scene(2), dog(), scene(3), scene(4), scene(5)]
    video = write(tmp_path / "a.mp4", joined(films, 2), seconds=12, fps=3, size=(320, 180))
    checked = bundled.check(video, TRUE)
    assert checked.support > 0.5
    assert 4 <= checked.words[1].time < 6


def test_a_folder_and_a_span_can_be_checked(command, tmp_path):
    write(tmp_path / "a.mp4", joined([scene(1), dog()], 1), size=(320, 180))
    write(tmp_path / "b.mp4", joined([dog(), scene(1)], 1), size=(320, 180))
    done = command("check", tmp_path, "a dog", "--start", 1, "--format", "jsonl")
    shown, hidden = map(json.loads, done.stdout.splitlines())
    assert shown["support"] > 0.5 > hidden["support"]
    assert (shown["start"], shown["video"]) == (1, str(tmp_path / "a.mp4"))
    [line] = command("check", tmp_path, "", status=1).stderr.splitlines()
    assert "empty" in line


def test_a_caption_is_refused_before_its_video_is_read(bundled):
    [failure] = bundled.check_all([Clip("", ("it is",), DOG.with_name("gone.mp4"))])
    assert "no content words" in failure.error


def test_a_denial_turns_the_verdict_round(bundled):
    assert bundled.check(DOG, "there is no dog").support < 0.1
    found = supports(bundled.check(DOG, "A dog without a brown horse isn't driving."))
    assert min(found["dog"], found["horse"], found["driving"]) > 0.5
    assert bundled.check(DOG, "No cat or horse.").support > 0.5
    assert bundled.check(DOG, "No cat or dog.").support < 0.5


def test_a_span_of_decoded_frames_is_kept_to(bundled):
    frames = [film(0, 320, 180) for film in (scene(0), dog())]
    before, after = (bundled.check(frames, "a dog", fps=1, start=at, end=at + 1) for at in (0, 1))
    assert before.words[0].support < 0.5 < after.words[0].support


def test_a_layout_that_lists_videos_apart_from_captions(command, tmp_path):
    layout = {
        "videos": [{"video_id": "dog", "split": "test"}],
        "sentences": [{"video_id": "dog", "caption": text} for text in (TRUE, FALSE)],
    }
    (path := tmp_path / "info.json").write_text(json.dumps(layout))
    options = "--split", "test", "--videos", DOG.parent, "--format", "jsonl"
    lines = command("check", path, *options).stdout.splitlines()
    assert [json.loads(line)["caption"] for line in lines] == [TRUE, FALSE]
    assert len(command("caption", path, *options).stdout.splitlines()) == 1


def test_captions_saved_elsewhere_can_be_checked(command, tmp_path):
    command("caption", DOG.name, "--output", saved := tmp_path / "said.json", cwd=DOG.parent)
    assert command("check", saved, "--format", "jsonl", cwd=DOG.parent).stdout.count("support") > 1


def test_one_word_has_its_captions_support(bundled):
    checked = bundled.check(DOG, "a horse")
    assert checked.support == pytest.approx(checked.words[0].support, abs=1e-4)


def test_a_long_caption_does_not_excuse_its_wrong_word(bundled):
    assert bundled.check(DOG, f"{TRUE} " * 10 + FALSE).support < 0.5


def test_a_long_true_caption_passes(bundled):
    text = "A fluffy white dog with a black nose is lying on a tiled floor. It has pointed ears."
    assert bundled.check(DOG, text).support > 0.5


def test_a_general_word_is_supported_by_the_specific_one(bundled):
    found = supports(bundled.check(DOG, "An animal, a mammal, a vehicle and a reptile."))
    assert min(found["animal"], found["mammal"]) > 0.5 > max(found["vehicle"], found["reptile"])


def test_a_folder_of_sidecars_is_a_gate_for_a_training_set(command, tmp_path):
    for name, text in {"a": f"ohwx, {TRUE} The camera doesn't move.", "b": FALSE}.items():
        shutil.copy(DOG, tmp_path / f"{name}.mp4")
        (tmp_path / f"{name}.txt").write_text(text)
    done = command("check", tmp_path, "--fail-under", 0.5, status=1)
    assert re.findall(r"\[(\w+)\?]", done.stdout) == ["horse"]
    assert "1 of 2 captions" in done.stderr


def test_a_label_needs_no_sentence(bundled):
    assert [word.word for word in bundled.check(DOG, "a tattoo").words] == ["tattoo"]
