import pytest

from clipsay.checking.phrases import phrases_of
from clipsay.text.tagging import content_words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A man swings a golf club.", "man; man swinging a golf club; golf club; golf club"),
        ("A black and white dog runs.", "black dog; white dog; dog; dog running"),
        ("A man in a suit talks in an office.", "man; suit; man talking; office"),
        ("A woman in a knitted hat is lying.", "woman; knitted hat; hat; woman lying"),
        ("A cat sleeps. She dances.", "cat; cat sleeping; woman dancing"),
        ("A boy is sitting beside a man singing.", "boy; boy sitting; man; man singing"),
        ("The floor is wet.", "floor; wet floor"),
        ("A cup stands. The dogs stand.", "cup; cup; dogs; dogs standing"),
        ("An apple is lying on a table.", "apple; apple; table"),
        ("bear", "bear"),
        ("ring", "ring"),
        ("A man holds a remote.", "man; man holding a remote; remote"),
        ("fire truck", "fire truck; fire truck"),
        ("A man is cooking and a woman is singing.", "man; man cooking; woman; woman singing"),
        ("A woman is reading while a dog is sleeping.", "woman; woman reading; dog; dog sleeping"),
        ("In a kitchen, a woman is cooking.", "kitchen; woman; woman cooking"),
        ("The man's dog is barking.", "man; dog; dog barking"),
        ("A group of birds are flying.", "group; birds; birds flying"),
        ("A man is not wearing a hat.", "man; -man wearing a hat; -man wearing a hat"),
        ("There is no red car.", "-red car; -red car"),
        ("Nobody is in the room.", "room"),
        ("No cat or horse.", "-cat; -horse"),
        ("There is no dog, cat or horse, but a man.", "-dog; -cat; -horse; man"),
        (
            "A dog without a brown horse isn't driving.",
            "dog; -brown horse; -brown horse; -dog driving",
        ),
        ("No dog is running. A cat is.", "-dog; -dog running; cat"),
    ],
)
def test_each_word_is_judged_in_its_phrase(text, expected):
    phrases = phrases_of(text, content_words(text))
    assert "; ".join("-" * phrase.is_denied + phrase.text for phrase in phrases) == expected


@pytest.mark.parametrize(
    ("text", "unjudged"),
    [
        ("A dog looks at the camera. The camera zooms in.", "camera camera zooms"),
        ("The video shows an aerial view of a road.", "video shows view"),
        ("ohwx. A man is walking.", "ohwx"),
        ("A man holds a camera. The camera is black.", ""),
        ("A video game is on a screen.", ""),
        ("Samoyed dogs are running.", ""),
        ("camera", ""),
        ("BW_STYLE A man is walking.", "STYLE"),
    ],
)
def test_what_no_frame_could_show_is_not_judged(text, unjudged):
    phrases = phrases_of(text, content_words(text))
    assert [phrase.word.text for phrase in phrases if not phrase.is_judged] == unjudged.split()
