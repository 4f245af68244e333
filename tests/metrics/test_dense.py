"""Segments paired by overlap, against ActivityNet's method worked through with pycocoevalcap."""

import json
import random

import numpy as np
import pytest
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

from clipsay import evaluate
from clipsay.errors import DatasetError
from clipsay.text.tokens import tokenized

DOG, DOOR = "a dog runs on grass", "a man opens a door"
KNOWN = {"v": [(0, 10, DOG), (10, 20, DOOR)]}
KEYS = ["bleu1", "bleu2", "bleu3", "bleu4", "rouge_l", "cider", "precision", "recall"]


@pytest.fixture
def scored(tmp_path):
    """Saves each side in ActivityNet's layout, unless it is rows already."""

    def results(name, videos):
        if isinstance(videos, dict):
            rows = {
                video: [{"timestamp": span, "sentence": text} for *span, text in segments]
                for video, segments in videos.items()
            }
            videos = {"version": "1.0", "results": rows, "external_data": {"used": False}}
        (path := tmp_path / f"{name}.json").write_text(json.dumps(videos))
        return path

    def score(said, known=KNOWN, against=None, metrics="rouge", **options):
        references = {
            video: {"timestamps": [s[:2] for s in each], "sentences": [s[2] for s in each]}
            for video, each in known.items()
        }
        (path := tmp_path / "references.json").write_text(json.dumps(references))
        against = against and results("other", against)
        return evaluate(results("ours", said), path, against=against, metrics=metrics, **options)

    return score


def overlap(one, other):
    shared = max(0, min(one[1], other[1]) - max(one[0], other[0]))
    return shared / (one[1] - one[0] + other[1] - other[0] - shared + 1e-8)


def official(said, known, threshold):
    """One video's scores, in the order of KEYS."""
    if not said:
        return [0] * len(KEYS)
    hits = [[other for other in known if overlap(one, other) >= threshold] for one in said]
    pairs = [
        (one[2], text)
        for one, others in zip(said, hits, strict=True)
        for text in [other[2] for other in others] or [tokenized("abc123!@#")]
    ]
    res, gts = ({at: [pair[side]] for at, pair in enumerate(pairs)} for side in (0, 1))
    bleu, *rest = (metric.compute_score(gts, res)[0] for metric in (Bleu(), Rouge(), Cider()))
    found = [any(other in others for others in hits) for other in known]
    return [*bleu, *rest, np.mean(list(map(bool, hits))), np.mean(found)]


@pytest.mark.parametrize("seed", range(5))
def test_gives_the_scores_of_the_official_method(scored, seed):
    chance = random.Random(seed)

    def segments(count):
        spans = [sorted(chance.sample(range(9), 2)) for _ in range(count)]
        words = ["a", "dog", "man", "runs"]
        return [(*span, " ".join(chance.choices(words, k=chance.randint(3, 8)))) for span in spans]

    said = {f"v{count}": segments(count) for count in range(7)}
    known = {video: segments(chance.randint(1, 4)) for video in said}
    result = scored(said, known, metrics="bleu,rouge,cider")

    expected = {
        threshold: 100 * np.mean([official(said[v], known[v], threshold) for v in said], axis=0)
        for threshold in (0.3, 0.5, 0.7, 0.9)
    }
    for threshold, scores in expected.items():
        assert [result.by_overlap[threshold][key] for key in KEYS] == pytest.approx(scores)
    means = np.mean(list(expected.values()), axis=0)
    assert [getattr(result, key) for key in KEYS] == pytest.approx(means)
    assert [video["id"] for video in result.per_clip] == list(known)


def test_a_segment_counts_at_the_thresholds_that_it_reaches(scored):
    result = scored({"v": [(0, 8, DOG), (10.5, 20, DOOR)]}, against=KNOWN)
    assert [each["rouge_l"] for each in result.by_overlap.values()] == [100, 100, 100, 50]
    assert (result.rouge_l, result.against["rouge_l"].score) == (87.5, 100)
    assert "tiou=0.3,0.5,0.7,0.9" in result.signature
    assert "tIoU 0.9" in str(result)


def test_the_shots_of_a_captioned_folder_find_their_video(scored):
    shots = [(0, 10.5, DOG), (10.5, 20, DOOR)]
    rows = [{"video": "raw/v.mp4", "start": a, "end": b, "caption": text} for a, b, text in shots]
    assert scored(rows).rouge_l == 100
    assert scored([row | {"id": at} for at, row in enumerate(rows)]).rouge_l == 100


def test_segments_with_the_references_times_are_scored_as_clips(scored):
    assert (scored(KNOWN).clips, scored(KNOWN).precision) == (2, None)
    more = {"v": [*KNOWN["v"], (20, 30, DOG)]}
    assert (scored(more).precision, scored(more).recall) == pytest.approx((200 / 3, 100))
    assert (scored(more, subset=True).clips, scored(more, subset=True).rouge_l) == (2, 100)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"video": "x.mp4", "start": 0, "end": 9, "caption": DOG}, r"no prediction \('w'\)"),
        ({"video": "w.mp4", "error": "cut short"}, "failed to be captioned"),
        ({"video": "w.mp4", "caption": DOG}, r"1 clip with no end \('w.mp4'\)"),
    ],
)
def test_no_video_is_dropped_in_silence(scored, row, message):
    rows = [{"video": "v.mp4", "start": 0, "end": 10.5, "caption": DOG}, row]
    known = KNOWN | {"w": [(0, 5, DOG)]}
    with pytest.raises(DatasetError, match=rf"ours\.json: .*{message}.*--subset"):
        scored(rows, known)
    result = scored(rows, known, subset=True)
    assert (result.clips, result.rouge_l, result.recall) == (1, 100, 50)


def test_chinese_segments_are_scored_by_characters(scored):
    assert scored({"v": [(0, 10.5, "小狗")]}, {"v": [(0, 10, "小猫")]}).rouge_l == 50
