"""The bundled model on real footage."""

import re

import numpy as np
import pytest
from synthetic import DOG, ORDINARY, dog, joined, scene, write

import clipsay
from clipsay.datasets import Clip
from clipsay.features.pictures import Scene
from clipsay.models.vlm.drafting import Draft, Drafter
from clipsay.models.vlm.repair import UNCLEAR


def test_three_lengths(bundled):
    brief, default, detail = (
        bundled.caption(DOG, **length) for length in ({"brief": True}, {}, {"detail": True})
    )
    assert len(brief.caption) < len(default.caption)
    assert "dog" in brief.caption
    assert detail.caption.startswith(f"{default.caption} ")
    assert detail.caption.count(". ") >= 3
    assert re.search(r"The lighting is \w+, with warm .* The camera [a-z ]+\.$", detail.caption)
    assert bundled.check(DOG, "The camera pans to the left throughout the clip.").support < 0.5
    assert min(brief.support, default.support, detail.support) >= 0.5
    with pytest.raises(clipsay.ClipsayError, match="choose one"):
        bundled.caption(DOG, brief=True, detail=True)


def test_shots_written_together_get_what_each_gets_alone(tmp_path):
    films = [dog(), lambda *_: np.zeros((180, 320, 3), np.uint8), scene(1)]
    video = write(tmp_path / "a.mp4", joined(films, 1), seconds=3, size=(320, 180))
    model = clipsay.load_model(cache=False)
    clip = Clip("", video=video)
    spans = [(clip, shot) for shots in model.reader.parts([clip], True) for shot in shots]
    together = model.describe(spans)
    assert together == [model.describe([span])[0] for span in spans]
    assert ["dog" in said.caption for said in together] == [True, False, False]
    assert "black" in together[1].caption


@pytest.mark.parametrize("kind", ["rotated 90", "MPEG-2"])
def test_a_file_saved_another_way_names_the_same_thing(bundled, tmp_path, kind):
    assert "dog" in bundled.caption(ORDINARY[kind].save(tmp_path, dog())).caption


@pytest.fixture(scope="module")
def saying():
    """What comes out when every draft is this text."""
    model = clipsay.load_model(cache=False)
    spans = [(clip := Clip("", video=DOG), model.reader.features(clip))]

    def saying(text, monkeypatch):
        draft = Draft(text, np.zeros(len(text), "f"))
        monkeypatch.setattr(Drafter, "drafts", lambda _, prefills, *rest: [draft] * len(prefills))
        return model.describe(spans)[0]

    return saying


@pytest.mark.parametrize(
    ("draft", "said"),
    [
        ("A green dog is lying on a floor beside a bicycle.", "A dog is lying on a floor."),
        ("A white horse is lying on a floor.", "A white animal is lying on a floor."),
        ("A white dog is swimming on a floor.", "A white dog on a floor."),
        ("A woman is cooking pasta.", UNCLEAR),
    ],
)
def test_what_the_checker_marks_is_never_printed(saying, monkeypatch, draft, said):
    assert saying(draft, monkeypatch).caption == said


def test_a_second_in_which_something_crosses_a_still_scene_is_described(bundled, tmp_path):
    def film(time, width, height):
        frame = scene(2)(0, width, height)
        if 13 <= time < 14:
            frame[40:160, 100:260] = dog()(0, 160, 120)
        return frame

    video = write(tmp_path / "a.mp4", film, seconds=20, fps=4, size=(320, 180))
    seen = Scene.of(bundled.reader.features(Clip("", video=video)).streams)
    [time] = seen.times[seen.chosen]
    assert 13 <= time < 14
    assert "dog" in bundled.caption(video).caption
