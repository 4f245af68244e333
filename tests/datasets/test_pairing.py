import pytest

from clipsay.datasets import Clip, pair
from clipsay.errors import DatasetError


def row(name, start=None, end=None, **more):
    """A row that has a video if `name` looks like one, else an id."""
    key = "video" if "." in str(name) else "id"
    return {key: name, "start": start, "end": end, "caption": "a dog"} | more


@pytest.fixture
def paired(read_rows):
    """For each pair, the places of its prediction and its reference in their files."""

    def places(predicted, referred, **options):
        predictions = read_rows(*predicted, name="runs/out.jsonl")
        references = read_rows(*referred, name="data/test.jsonl")
        return [
            (predictions.index(prediction), references.index(reference))
            for prediction, reference in pair(predictions, references, **options)
        ]

    return places


CROSSED = {
    "number and text": ([row(2), row("1")], [row(1), row("2")]),
    "stem": ([row("x/b.avi"), row("a")], [row("videos/a.mp4"), row("b")]),
    "windows paths": ([row("C:\\v\\b.mp4"), row("C:\\v\\a.mp4")], [row("a"), row("b")]),
    "decomposed accents": ([row("e\u0301.mp4"), row("a")], [row("a"), row("\xe9.avi")]),
    "suffix": ([row("x/a.avi"), row("x/a.mp4")], [row("a.mp4"), row("a.avi")]),
    "folder captioned from elsewhere": (
        [row("data/dogs/1.mp4", 0, 6), row("data/cats/1.mp4", 0, 9)],
        [row("cats/1.mp4", id="x"), row("dogs/1.mp4", id="y")],
    ),
    "rounded spans": (
        [row("x/a.mp4", 0.04, 9.04), row("x/a.mp4", 0.04, 5)],
        [row("a.mp4", 0, 5), row("a.mp4", 0, 9)],
    ),
    "a span beside its whole video": (
        [row("x/a.mp4", 0, 60), row("x/a.mp4", 0, 5)],
        [row("a.mp4", 0, 5), row("a.mp4")],
    ),
    "segments with ids of their own": (
        [row("a.mp4", 5, 9), row("a.mp4", 0, 5)],
        [row("s1", 0, 5, video_id="a"), row("s2", 5, 9, video_id="a")],
    ),
    "a captioned dataset whose span outlasts its video": (
        [row("a.mp4", 5, 6.1, id="a.mp4#t=5,20"), row("a.mp4", 0, 5, id="a.mp4#t=0,5")],
        [row("a.mp4", 0, 5), row("a.mp4", 5, 20)],
    ),
}


@pytest.mark.parametrize("case", CROSSED)
def test_pairs_come_in_the_order_of_the_references(paired, case):
    assert paired(*CROSSED[case]) == [(1, 0), (0, 1)]


@pytest.mark.parametrize(
    ("predictions", "references", "message"),
    [
        (
            [row(0)],
            [row(number) for number in range(6)],
            r"5 clips with no prediction \('1', '2', '3' and 2 more\)",
        ),
        ([row(0), row(1)], [row(0)], r"1 prediction with no clip \('1'\)"),
        (
            [row(0), {"video": "a.mp4", "error": "cut short"}],
            [row(0), row("a")],
            r"1 clip with no prediction \('a'\), of which 1 failed to be captioned.*cut short",
        ),
        ([row(0), row(1, caption=None)], [row(0), row(1)], "1 clip with no prediction"),
        ([row(0), row(1)], [row(0), row(1, caption=" ")], "1 clip with no reference caption"),
        ([row(0), row("a.mp4", 0, 60)], [row(0), row("a.mp4", 0, 5)], "no prediction.*no clip"),
        ([row("x/cats/1.mp4"), row("x/dogs/1.mp4")], [row("cats/1.mp4")], "no clip.*dogs"),
        ([row(0), row("x", id="take.1")], [row(0), row("x", id="take.2")], "no prediction"),
    ],
)
def test_leftovers_are_an_error_unless_a_subset_is_chosen(paired, predictions, references, message):
    with pytest.raises(DatasetError, match=message + ".*--subset"):
        paired(predictions, references)
    assert paired(predictions, references, subset=True) == [(0, 0)]


@pytest.mark.parametrize(
    ("predictions", "references", "message"),
    [
        ([row(1), row("1")], [row(1)], r"1 clip with duplicate predictions \('1'\)"),
        ([row("a"), row("a.mp4")], [row("a.mp4")], "duplicate predictions"),
        ([row("a.mp4", 0, 3), row("a.mp4", 3, 9)], [row("a.mp4")], "--no-shots"),
        ([row(1)], [row("cats/1.mp4"), row("dogs/1.mp4")], "ambiguous stem.*cats/1.*dogs/1"),
        ([row("cats/1.mp4"), row("dogs/1.mp4")], [row(1)], "ambiguous stem.*cats/1.*dogs/1"),
        ([row("a")], [row("a.mp4", 0, 5), row("a.mp4", 5, 9)], "ambiguous stem or span"),
        ([row("a")], [row("b")], "no clip is in both"),
    ],
)
def test_no_subset_mends_an_ambiguity(paired, predictions, references, message):
    with pytest.raises(DatasetError, match=message):
        paired(predictions, references, subset=True)


def test_an_empty_prediction_counts_and_a_blank_reference_does_not():
    prediction = Clip("a", ("",))
    pairs = pair([prediction], [Clip("a", ("", "a dog"))])
    assert pairs == [(prediction, Clip("a", ("a dog",)))]


def test_a_caption_makes_up_for_an_earlier_failure(paired):
    rows = [{"video": "a.mp4", "error": "busy"}, row("a.mp4", 0, 6)]
    assert paired(rows, [row("a")]) == [(1, 0)]


def test_references_must_have_distinct_ids():
    clip = Clip("a", ("a dog",))
    with pytest.raises(DatasetError, match="1 id given to several references"):
        pair([clip], [clip, clip])
