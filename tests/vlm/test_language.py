"""Our graphs and our training pass, against transformers' own model."""

import numpy as np
import pytest
import torch
from synthetic import scene
from transformers import SmolVLMForConditionalGeneration

from clipsay.arrays import unit, unprefixed
from clipsay.backbones.graphs import Engine, Graph
from clipsay.backbones.language import LanguageModel
from clipsay.backbones.recipe import Backbone
from clipsay.backbones.towers import vision_graph
from clipsay.features import prompts
from clipsay.features.pictures import Scene
from clipsay.features.prefill import Prefiller
from clipsay.models.beam import beam_search
from clipsay.models.config import ModelConfig
from clipsay.models.vlm.decoding import Continuations
from clipsay.models.vlm.drafting import REQUESTS
from clipsay.models.vlm.network import Adapters
from clipsay.training.examples import Example, collate
from clipsay.training.presets import preset

TOKENS = np.random.default_rng(0).integers(100, 49000, 40).tolist()


@pytest.fixture(scope="module")
def oracle(tiny_vlm):
    return SmolVLMForConditionalGeneration.from_pretrained(tiny_vlm).requires_grad_(False)


@pytest.fixture(scope="module")
def exact(tiny_vlm):
    return LanguageModel(str(tiny_vlm), Engine("cpu", "float32"))


@pytest.fixture(scope="module")
def rounded(tiny_vlm):
    return LanguageModel(str(tiny_vlm), Engine())


def expected(oracle, tokens):
    states = oracle.model.text_model(torch.tensor([tokens])).last_hidden_state
    return oracle.lm_head(states[0, -1]).log_softmax(0).numpy()


def next_scores(language, context):
    return language.log_probabilities(context.state[None])[0]


def test_picture_tokens_are_the_checkpoints(oracle, tiny_vlm):
    pixels = scene(0)(1, 192, 192)[None]
    images = torch.tensor(pixels).permute(0, 3, 1, 2) / 127.5 - 1
    theirs = oracle.model.connector(oracle.model.vision_model(images).last_hidden_state)[0].numpy()
    graph = Graph(vision_graph(Backbone(name=str(tiny_vlm), size=192), 1, Engine()))
    ours = graph({"pixels": pixels})["frames"].reshape(theirs.shape)
    assert (unit(ours) * unit(theirs)).sum(1).min() > 0.995


def test_reading_in_two_goes_gives_the_checkpoints_scores(oracle, exact, rounded):
    theirs = expected(oracle, TOKENS)
    for language, tolerance in (exact, 1e-3), (rounded, 0.1 * theirs.std()):
        start = language.read(language.embed(TOKENS[:25]))
        ours = next_scores(language, language.read(language.embed(TOKENS[25:]), start.kv_cache))
        assert np.abs(ours - theirs).mean() < tolerance


def test_each_branch_is_read_as_if_alone(oracle, exact):
    branches = [TOKENS[20:26], TOKENS[20:23] + TOKENS[30:35], TOKENS[35:37], TOKENS[20:22]]
    states = exact.read_branches(exact.read(exact.embed(TOKENS[:20])).kv_cache, branches)
    for ours, branch in zip(exact.log_probabilities(states), branches, strict=True):
        np.testing.assert_allclose(ours, expected(oracle, TOKENS[:20] + branch), atol=2e-3)


class Noting:
    """Rules that rule out nothing but the marks, and keep each clip's scores."""

    max_words = 4

    def __init__(self):
        self.scores = {}

    def apply(self, scores, written):
        for clip, row in np.ndindex(scores.shape[:2]):
            self.scores[clip, *written[clip, row].tolist()] = scores[clip, row, 3:49000].copy()
        scores[..., :3] = scores[..., 49000:] = -np.inf


def searched(language, starts, beam, adapter=None):
    contexts = [language.read(language.embed(tokens)) for tokens in starts]
    network = Continuations(language, contexts, beam, Noting.max_words, adapter)
    beam_search(network, {}, np.ones(len(starts)), rules := Noting(), beam)
    return rules.scores


def test_every_sentence_of_a_beam_follows_the_checkpoint(oracle, exact):
    starts = [TOKENS[:9], TOKENS[9:30]]
    found = searched(exact, starts, beam=3)
    assert len(found) == 2 * (1 + 3 * Noting.max_words)
    for (clip, *written), scores in found.items():
        theirs = expected(oracle, starts[clip] + written)[3:49000]
        np.testing.assert_allclose(scores, theirs, atol=2e-3)


def test_a_row_of_a_batch_gets_the_very_scores_that_it_gets_alone(rounded):
    random = np.random.default_rng(0)
    sizes = {"attend_down": (64, 4), "attend_up": (4, 128), "out_down": (64, 4), "out_up": (4, 64)}
    adapter = rounded.prepared({k: random.normal(0, 0.1, (2, *size)) for k, size in sizes.items()})
    starts = [TOKENS[n : 3 * n + 5] for n in range(7)]
    together = searched(rounded, starts, 1, adapter)
    for clip, start in enumerate(starts):
        for (_, *written), scores in searched(rounded, [start], 1, adapter).items():
            np.testing.assert_array_equal(together[clip, *written], scores)


def test_training_scores_a_caption_as_captioning_does(exact, tiny_settings):
    """So packing captions, padding clips and rotating the adapter all change nothing."""
    run = preset("default").with_changes(tiny_settings)
    config = ModelConfig(**run.model_dump(exclude={"training"}), widths={}, labels={}, words=())
    adapters, random = Adapters(config), np.random.default_rng(0)
    for weights in adapters.parameters():
        torch.nn.init.normal_(weights, std=0.2)
    adapter = exact.prepared(
        unprefixed("default", {k: w.numpy() for k, w in adapters.state_dict().items()})
    )
    clips = [
        (random.normal(size=(2, 9 * 64)).astype("f"), [TOKENS[:5], TOKENS[5:12]]),
        (random.normal(size=(1, 9 * 64)).astype("f"), [TOKENS[12:15]]),
    ]
    losses, request = [], exact.encode(prompts.turn(REQUESTS["default"]))
    for pictures, captions in clips:
        seen = Scene(None, None, None, pictures, None, None, None)
        for caption in captions:
            for n, token in enumerate(caption + exact.encode(prompts.END)):
                context = Prefiller(exact)(seen, request + caption[:n], adapter).context
                losses.append(-next_scores(exact, context)[token])
    examples = [Example(lambda p=p: {"pictures": p}, captions) for p, captions in clips]
    loss = adapters(collate(examples, config, torch.device("cpu")))["caption"]
    assert loss.item() == pytest.approx(np.mean(losses), rel=1e-4)
