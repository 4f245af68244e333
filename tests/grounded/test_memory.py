import numpy as np
import pytest
from scipy.sparse import csr_array

from clipsay.models.grounded.training.embeddings import build_memory, join_memories

CLIPS, WIDTH, CONCEPTS, RIDGE = 30, 8, 12, 2


def made_up(seed):
    random = np.random.default_rng(seed)
    shares = random.random((CLIPS, CONCEPTS)) * (random.random((CLIPS, CONCEPTS)) < 0.4)
    keys, query = random.normal(size=(CLIPS, WIDTH)), random.normal(size=WIDTH)
    return keys.astype(np.float32), shares.astype(np.float32), query.astype(np.float32)


@pytest.mark.parametrize("seed", range(3))
def test_a_left_out_clip_is_retrieved_and_regressed_on_as_if_it_were_absent(seed):
    keys, shares, query = made_up(seed)
    memory = build_memory(keys, csr_array(shares), ridge=RIDGE)
    weights = np.exp(keys[1:] @ query / 3)
    [retrieved], _ = memory.retrieve(query, [3], CONCEPTS, left_out=[0])
    np.testing.assert_allclose(retrieved, weights @ shares[1:] / weights.sum(), rtol=1e-4)

    rows = np.vstack([keys[1:], np.sqrt(RIDGE) * np.eye(WIDTH)])
    roots = np.vstack(
        [(np.sqrt(shares) - np.sqrt(shares).mean(0))[1:], np.zeros((WIDTH, CONCEPTS))]
    )
    expected = query @ np.linalg.lstsq(rows, roots)[0]
    np.testing.assert_allclose(memory.regress(query, CONCEPTS, left_out=[0]), expected, atol=1e-4)


def test_joined_memories_regress_as_one_memory_of_both():
    keys, shares, query = made_up(0)
    new, old = (
        build_memory(keys[:9], csr_array(shares[:9])),
        build_memory(keys[9:], csr_array(shares[9:]), ridge=RIDGE),
    )
    whole = build_memory(keys, csr_array(shares), ridge=RIDGE).regress(query, CONCEPTS, [])
    np.testing.assert_allclose(
        join_memories(new, old).regress(query, CONCEPTS, []), whole, atol=1e-4
    )
