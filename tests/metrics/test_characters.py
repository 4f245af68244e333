"""Scripts without spaces are scored by characters."""

import pytest
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider

from clipsay import evaluate
from clipsay.metrics.cider import cider

SETS = {
    "Chinese": (
        ["一只猫在沙发上睡觉。", "孩子们在踢球"],
        [["一只小猫在沙发上睡。", "猫在睡觉"], ["两个孩子、在草地上踢球"]],
    ),
    "Japanese": (
        ["犬が公園を走る。", "女性がコーヒーを飲む"],
        [["犬が公園で走っている。"], ["女の人が「コーヒー」を飲む。"]],
    ),
    "Thai": (
        ["สุนัขวิ่งบนหญ้า", "ผู้หญิงกำลังทำอาหาร ในห้องครัว"],
        [["สุนัขกำลังวิ่งบนสนามหญ้า"], ["ผู้หญิงทำอาหาร อยู่ในห้องครัว"]],
    ),
}


def letters(text):
    return " ".join(character for character in text if character not in " 。、「」")


@pytest.mark.parametrize("language", SETS)
def test_scores_are_pycocoevalcaps_on_spaced_characters(language):
    said, known = SETS[language]
    gts = {at: list(map(letters, clip)) for at, clip in enumerate(known)}
    res = {at: [letters(text)] for at, text in enumerate(said)}
    result = evaluate(said, known, metrics="bleu,cider")
    assert result.bleu4 == pytest.approx(100 * Bleu().compute_score(gts, res)[0][3])
    assert result.cider == pytest.approx(100 * Cider().compute_score(gts, res)[0])
    assert result.cider == pytest.approx(cider(said, known))
    assert result.bleu4 > 10
    assert "characters" in result.signature


@pytest.mark.parametrize(
    ("said", "known", "rouge", "by_characters"),
    [
        ("一只 狗 在 奔跑", "一只 猫 在 睡觉", 50, False),
        ("一只狗在奔跑", "一只 猫 在 睡觉", 50, True),
        ("一只 狗 在 奔跑", "一只猫在睡觉", 50, True),
        ("小狗", "小猫", 50, True),
        ("男人在玩iPad", "男人在看ipad", 80, True),
        ("a sign says 欢迎光临", "a sign says 欢迎回家", 75, False),
    ],
)
def test_words_are_kept_where_every_side_has_them(said, known, rouge, by_characters):
    result = evaluate([said], [known], metrics="rouge")
    assert result.rouge_l == pytest.approx(rouge)
    assert ("characters" in result.signature) == by_characters


def test_one_such_clip_among_english_ones_is_not_scored_zero():
    said, known = ["a dog runs"] * 9 + ["小狗"], ["A dog runs."] * 9 + ["小猫"]
    assert evaluate(said, known, metrics="rouge").rouge_l == pytest.approx(95)


def test_metrics_for_english_are_left_out_with_a_note():
    asked = evaluate(*SETS["Chinese"], metrics="rouge,coaha,faithfulness")
    assert (asked.coaha, asked.faithfulness) == (None, None)
    assert asked.notes == ["COAHA and faithfulness need English captions."]
