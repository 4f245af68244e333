import pytest

from clipsay.metrics.coaha import Hallucination, coaha, signature

REFERENCE = "A man is riding a motorcycle"


def score(caption, references=(REFERENCE,), vectors=None):
    return coaha([caption], [references], vectors)[0]


@pytest.fixture
def vectors(tmp_path):
    file = tmp_path / "plane.vec"
    file.write_text("5 2\nman 1 0\nmotorcycle 0 2\nhorse 3 4\nride 1 0\neat -1 1\n")
    return file


def test_equations_14_to_16_by_hand(vectors):
    result = score("A man is eating horses", [REFERENCE, "The man rides off"], vectors)
    mean_length = (6 + 4) / 2
    assert result.oh == pytest.approx(100 * ((1 - 0.6) + (1 - 0.8)) / 2 / mean_length)
    assert result.ah == pytest.approx(100 * (1 + 0.5**0.5) / mean_length)
    assert result.coaha == result.oh + result.ah
    assert (result.objects, result.actions) == (("horses",), ("eating",))


@pytest.mark.parametrize("caption", [REFERENCE, "The men rode motorcycles.", ""])
def test_nothing_new_costs_nothing(caption):
    assert score(caption) == Hallucination(0, 0, (), ())


@pytest.mark.parametrize(
    "caption",
    [
        "A man is riding a horse",
        "A man is riding a car",
        "A woman is riding a motorcycle",
        "An animal is riding a motorcycle",
    ],
)
def test_table_3_object_swaps_move_only_oh(caption):
    assert score(caption).oh > 0 == score(caption).ah


@pytest.mark.parametrize("action", ["playing with", "eating"])
def test_table_3_action_swaps_move_only_ah(action):
    result = score(f"A man is {action} a motorcycle")
    assert result.ah > 0 == result.oh


def test_table_3_two_errors_cost_their_sum():
    apart = score("A man is playing with a motorcycle").coaha + score("A man is riding a toy").coaha
    assert score("A man is playing with a toy").coaha == pytest.approx(apart)


def test_a_score_does_not_depend_on_other_clips():
    caption = "A man is riding a llama"
    together = coaha([caption, "a llama"], [[REFERENCE], ["A llama is grazing"]])
    assert together[0] == score(caption)


def test_a_word_with_nothing_to_compare_to_is_unrelated(vectors):
    assert score("A man is eating", ["A tall old man"]).ah == pytest.approx(100 / 4)
    assert score("A man is riding a llama", vectors=vectors).oh == pytest.approx(100 / 6)
    assert score("A man", [""]).oh == score("A man", []).oh == 100


def test_the_signature_names_the_vectors(vectors):
    assert "MiniLM" in signature()
    assert "plane.vec" in signature(vectors)
