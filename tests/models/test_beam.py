from functools import partial
from itertools import pairwise, product

import numpy as np
import pytest

from clipsay.models.beam import beam_search
from clipsay.models.consensus import ConsensusBeam
from clipsay.models.rules import Rules
from clipsay.text.sentences import sentence
from clipsay.text.vocabulary import END, PAD, START, UNKNOWN, Vocabulary

WORDS = Vocabulary(["a", "the", "dog", "runs"])
NUMBERS = WORDS.encode(WORDS.words)


class Trigrams:
    """A network whose next word depends on the clip, the last word and, by its state, one more."""

    def __init__(self, seed, clips):
        random = np.random.default_rng(seed)
        self.table = np.log(random.dirichlet([0.5] * len(WORDS), (clips, len(WORDS), len(WORDS))))
        self.inputs = {"clip": np.arange(clips)[:, None]}, np.ones((clips, 1), bool)

    def encode(self, streams, mask):
        return streams, {"before": np.full((len(mask), 1), START)}

    def step(self, memory, state, tokens):
        return self.table[memory["clip"], state["before"], tokens], {"before": tokens}

    def per_word(self, clip, words):
        path = [START, START, *words, END]
        return np.mean([self.table[clip, *path[at : at + 3]] for at in range(len(path) - 2)])


def is_allowed(words):
    triples = [tuple(words[at : at + 3]) for at in range(len(words) - 2)]
    return (
        WORDS.decode(words)[-1] in ("dog", "runs")
        and set(words) <= set(NUMBERS)
        and all(one != other for one, other in pairwise(words))
        and len(set(triples)) == len(triples)
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_wide_beam_finds_what_trying_every_sentence_finds(seed):
    network = Trigrams(seed, clips=3)
    sentences = [s for n in range(1, 6) for s in product(NUMBERS, repeat=n) if is_allowed(s)]
    best = [max(sentences, key=lambda s, c=clip: network.per_word(c, s)) for clip in range(3)]
    assert beam_search(network, *network.inputs, Rules(WORDS, 5), 1000) == list(map(list, best))


@pytest.mark.parametrize("beam", [1, 3])
def test_sentences_are_whole_even_when_the_network_would_never_stop(beam):
    network = Trigrams(0, clips=50)
    network.table[..., END] -= 50
    network.table[..., UNKNOWN] += 50
    for words in beam_search(network, *network.inputs, Rules(WORDS, 6), beam):
        assert is_allowed(words)
        assert len(words) <= 6


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("a man 's dog does n't run", "A man's dog doesn't run."),
        ("a owl is on an branch", "An owl is on a branch."),
        ("a user waits an hour for a one", "A user waits an hour for a one."),
    ],
)
def test_words_become_a_sentence(words, expected):
    assert sentence(words.split()) == expected


def best_by_consensus(vocabulary, beam):
    """`beam` has each sentence's probability."""
    rows = [[*vocabulary.encode(text.split()), END] for text in beam]
    longest = max(map(len, rows))
    search = ConsensusBeam(len(beam))
    with np.errstate(divide="ignore"):
        search.totals = np.log([[*beam.values()]])
    [best] = search.best(np.array([[row + [PAD] * (longest - len(row)) for row in rows]]))
    return " ".join(vocabulary.decode(best))


@pytest.mark.parametrize(
    ("cat", "expected"), [(0.25, "a dog is running"), (0.9, "a cat is eating")]
)
def test_wordings_of_one_event_together_outweigh_a_likelier_sentence(cat, expected):
    vocabulary = Vocabulary(["a", "is", "the", "dog", "cat", "running", "eating", "fast"])
    dogs = dict.fromkeys(["the dog is running", "a dog is running", "a dog is running fast"], 0.2)
    assert best_by_consensus(vocabulary, {"a cat is eating": cat, **dogs}) == expected


def test_consensus_never_picks_a_sentence_that_the_rules_left_no_room_for():
    beam = {"a dog": 0.5, "the runs": 0.49, "a dog the runs": 0}
    assert best_by_consensus(WORDS, beam) == "a dog"


@pytest.mark.parametrize("seed", range(3))
def test_consensus_of_one_sentence_is_greedy_and_of_many_keeps_the_rules(seed):
    network = Trigrams(seed, clips=20)
    search = partial(beam_search, network, *network.inputs, Rules(WORDS, 5))
    assert search(ConsensusBeam(1)) == search(1)
    assert all(map(is_allowed, search(ConsensusBeam(1000))))
