"""Every published metric against pycocoevalcap, through the classes that stand in for its own."""

import json

import numpy as np
import pytest
from coco_oracle import WORDS, captions, examples, java_meteor, needs_java
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge
from pycocotools.coco import COCO

from clipsay import coco
from clipsay.errors import DatasetError
from clipsay.metrics.cider import cider
from clipsay.text.tokens import tokenized

LINES = st.lists(st.sampled_from(["a", "dog", "cat", "runs", "1\xa01/2"]), max_size=9).map(" ".join)
CLIPS = st.tuples(LINES, st.lists(LINES.filter(bool), min_size=1, max_size=4))


def as_coco(clips):
    gts = {number: references for number, (_, references) in enumerate(clips)}
    return gts, {number: [prediction] for number, (prediction, _) in enumerate(clips)}


def assert_same(ours, theirs):
    for mine, other in zip(ours, theirs, strict=True):
        assert type(mine) is type(other)
        np.testing.assert_allclose(mine, other, rtol=1e-9, atol=1e-13)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (coco.Bleu(), Bleu()),
        (coco.Bleu(2), Bleu(2)),
        (coco.Rouge(), Rouge()),
        (coco.Cider(), Cider()),
        (coco.Cider(sigma=2.0), Cider(sigma=2.0)),
    ],
)
@settings(derandomize=True, deadline=None, max_examples=60)
@given(clips=st.lists(CLIPS, min_size=2, max_size=5))
def test_gives_pycocoevalcaps_scores(ours, theirs, clips):
    assert ours.method() == theirs.method()
    assert_same(ours.compute_score(*as_coco(clips)), theirs.compute_score(*as_coco(clips)))


# Printed by meteor-1.5.jar, so that machines without Java check each stage too.
METEOR_TABLE = [
    ("a dog runs", ["a cat sits", "a dog runs"], 1.0),
    ("a dog running", ["a dog runs"], 0.828571),
    ("a man rides a bike", ["a man rides a bicycle"], 0.945455),
    ("the mice ran home", ["the mouse runs home"], 0.88),
    ("a lot of people are talking", ["many people are speaking"], 0.274791),
    ("the dog 's t-shirt in the u.s.", ["a dog in a t shirt in the us"], 0.426881),
    ("on a bed a cat sleeps", ["a cat sleeps on a bed", "a cat"], 0.518355),
    ("", ["a dog runs"], 0.0),
]


@pytest.mark.parametrize(("prediction", "references", "expected"), METEOR_TABLE)
def test_meteor_has_every_stage(prediction, references, expected):
    score, each = coco.Meteor().compute_score(*as_coco([(prediction, references)]))
    assert [score] == each == pytest.approx([expected], abs=1e-6)


@needs_java
def test_meteor_agrees_with_the_java_program():
    line = (captions(WORDS, [" "]) | captions()).map(tokenized).filter(bool)
    clips = examples(st.tuples(line, st.lists(line, min_size=1, max_size=4)), 400)
    clips += [row[:2] for row in METEOR_TABLE]
    # Paragraphs overflow the beam, and more than a thousand clips overflow a block.
    paragraphs = [" ".join(prediction for prediction, _ in clips[n::40]) for n in range(40)]
    clips += [(one, [other]) for one, other in zip(paragraphs[:20], paragraphs[20:], strict=True)]
    gts, res = as_coco(clips * 3)
    assert_same(coco.Meteor().compute_score(gts, res), java_meteor(gts, res))


def test_meteor_refuses_a_caption_too_long_to_align():
    with pytest.raises(DatasetError, match="up to 2000 words, not 2001"):
        coco.Meteor().compute_score(*as_coco([("a " * 2001, ["a dog"])]))


def test_cider_of_raw_sentences_is_on_the_papers_scale():
    references = [["A dog runs.", "The dog is running!"], ["A cat sleeps."]]
    gts = {0: ["a dog runs", "the dog is running"], 1: ["a cat sleeps"]}
    for predictions in (["a dog is running", "a cat"], ["a cat", "a cat sleeps"]):
        expected, _ = Cider().compute_score(gts, {n: [p] for n, p in enumerate(predictions)})
        assert cider(predictions, references) == pytest.approx(100 * expected)


@pytest.mark.parametrize(
    ("gts", "res", "fault"),
    [
        ({1: ["a"], 2: ["b"]}, {1: ["a"]}, "only one of gts and res: 2"),
        ({1: ["a"]}, {1: ["a", "b"]}, "one caption: 1"),
        ({1: ["a"]}, {1: "a"}, "one caption: 1"),
        ({1: []}, {1: ["a"]}, "list of references: 1"),
        ({1: ["a dog"]}, {1: ["a dog"]}, "undefined over one clip"),
        ({}, {}, "no clips"),
    ],
)
def test_names_what_is_wrong_with_its_arguments(gts, res, fault):
    with pytest.raises(DatasetError, match=fault):
        coco.Cider().compute_score(gts, res)


def test_runs_the_usual_coco_script(tmp_path):
    notes = [{"id": 1, "image_id": 7, "caption": "A dog runs fast."}]
    notes += [{"id": 2, "image_id": 9, "caption": "Two cats sleep soundly."}]
    dataset = {"info": {}, "images": [{"id": 7}, {"id": 9}], "annotations": notes}
    (tmp_path / "notes.json").write_text(json.dumps(dataset))
    truth = COCO(tmp_path / "notes.json")
    said = [{"image_id": 9, "caption": "rain"}, {"image_id": 7, "caption": "a dog\nruns fast"}]

    scorer = coco.COCOEvalCap(truth, truth.loadRes(said))
    scorer.evaluate()

    assert (scorer.eval["ROUGE_L"], scorer.eval["CIDEr"]) == pytest.approx((0.5, 5))
    perfect = dict.fromkeys(["Bleu_1", "Bleu_2", "Bleu_3", "Bleu_4", "METEOR", "ROUGE_L"], 1)
    assert scorer.evalImgs[0] == pytest.approx({"image_id": 7, "CIDEr": 10} | perfect)
    assert scorer.imgToEval[9]["METEOR"] == 0
