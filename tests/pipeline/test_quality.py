"""The default model is right about real scenes. Its wording may vary, so only facts are held."""

import re

import pytest
from photographs import photograph, slide_show
from synthetic import write

# For each photograph: what its caption must name, a true caption, and a false one's wrong word.
SCENES = {
    "cat": ("cat|kitten", "A tabby cat has green eyes.", "A tabby [dog] has green eyes."),
    "coffee": ("cup|coffee", "A cup stands on a saucer.", "A cup stands on a [book]."),
    "rocket": ("rocket|tower", "A rocket stands under a blue sky.", "A rocket is in a [forest]."),
    "astronaut": ("woman|astronaut", "A woman in an orange suit smiles.", "A woman [sleeps]."),
}
PERSON = re.compile(r"\b(?:(?:wo)?m[ae]n|person|people|someone|astronaut)\b")


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return slide_show(tmp_path_factory.mktemp("scenes") / "a.mp4", *SCENES)


def test_each_caption_names_its_subject_and_invents_no_person(bundled, video):
    captions = bundled.caption_all(video, shots=True)
    for said, (name, (subject, _, _)) in zip(captions, SCENES.items(), strict=True):
        assert re.search(subject, said.caption)
        assert bool(PERSON.search(said.caption)) == (name == "astronaut")
        assert len(said.caption.split()) >= 6


@pytest.mark.parametrize("name", SCENES)
def test_only_the_wrong_word_is_doubted(bundled, video, name):
    span = {"start": (start := 2 * [*SCENES].index(name)), "end": start + 2}
    _, true, false = SCENES[name]
    assert bundled.check(video, true, **span).support > 0.5
    words = bundled.check(video, re.sub(r"[][]", "", false), **span).words
    assert [word.word for word in words if word.support < 0.5] == re.findall(r"\[(\w+)", false)


def test_tags_and_search_find_the_right_shots(bundled, video):
    tags = bundled.tag(video, "person,animal,car")
    assert [tag.spans for tag in tags] == [((6, 8),), ((0, 2),), ()]
    assert [hit.start for hit in bundled.search("a cup of coffee", video)] == [2]


def test_a_brief_event_in_a_long_still_shot_is_found(bundled, tmp_path):
    def film(time, width, height):
        frame = photograph("rocket")(time, width, height).copy()
        if 31 <= time < 32:
            frame[height // 2 :, : width // 3] = photograph("cat")(time, width // 3, height // 2)
        return frame

    video = write(tmp_path / "still.mp4", film, seconds=70, fps=4, size=(448, 320))
    [cat] = bundled.check(video, "a cat").words
    assert cat.support > 0.5
    assert 31 <= cat.time < 32
    [[(start, end)]] = (tag.spans for tag in bundled.tag(video, "cat"))
    assert 29 <= start <= 31 < 32 <= end <= 34
