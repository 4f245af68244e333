from dataclasses import replace

import pytest
import torch


def test_padded_frames_change_no_loss(build, batch):
    model = build("thvc")
    torch.testing.assert_close(model(batch(padding=3, filler=99)), model(batch()))


@pytest.mark.parametrize(
    "change",
    ["heads=true", "stream_gate=false", "source_target_gate=false", "memory=decoder"],
)
def test_every_weight_learns(build, batch, change):
    model = build("thvc", change)
    sum(model(batch()).values()).backward()
    assert [name for name, weight in model.named_parameters() if not weight.grad.any()] == []


def changes_the_words(model, inputs, stream):
    other = replace(inputs, streams=inputs.streams | {stream: 1 - inputs.streams[stream]})
    return not torch.equal(model(inputs)["words"], model(other)["words"])


@torch.no_grad()
def test_a_closed_stream_gate_cuts_its_stream_off(build, batch):
    model = build("thvc")
    assert changes_the_words(model, batch(), "motion")
    model.stream_gate.widen.bias[8:16] = -1e4
    # The gate itself reads every stream, to set the others' shares.
    model.stream_gate.narrow.weight[:, 8:16] = 0
    assert not changes_the_words(model, batch(), "motion")
    assert changes_the_words(model, batch(), "object")


@torch.no_grad()
def test_a_closed_target_gate_cuts_the_last_word_off(build, batch):
    model, inputs = build("thvc"), batch()
    memory, state = model.encode(inputs.streams, inputs.mask)

    def hears_the_word():
        outputs = [model.step(memory, state, torch.full((2, 1), word)).output for word in (4, 5)]
        return not torch.equal(*outputs)

    model.source_target_gate.narrow.weight[:, 24:] = 0
    assert hears_the_word()
    model.source_target_gate.target.bias[:] = -1e4
    assert not hears_the_word()


@torch.no_grad()
def test_a_closed_source_gate_cuts_the_video_off(build, batch):
    model = build("thvc")
    model.source_target_gate.narrow.weight[:, :24] = 0
    assert changes_the_words(model, batch(), "appearance")
    model.source_target_gate.source.bias[:] = -1e4
    assert not changes_the_words(model, batch(), "appearance")


def test_each_coherent_loss_has_its_own_switch(build, batch):
    names = "appearance", "motion", "object", "attention"

    def coherent(*on):
        off = [f"coherence.{name}=0" for name in names if name not in on]
        return build("thvc", *off)(batch())["coherent"].item()

    alone = list(map(coherent, names))
    assert coherent() == 0 < min(alone)
    assert sum(alone) == pytest.approx(coherent(*names))


def test_a_grown_model_inherits_each_word_and_label_by_name(build):
    parent = build("thvc")
    labels = dict.fromkeys(parent.config.labels, ("new", "y", "x"))
    words = "cat", "runs", "a", "dog"
    child = type(parent)(parent.config.model_copy(update={"labels": labels, "words": words}))
    assert child.mismatched_layer(parent) is None
    child.inherit(parent)
    assert torch.equal(child.motion_head.classify.bias[[2, 1]], parent.motion_head.classify.bias)
    assert torch.equal(child.embedding.weight[[6, 7, 5]], parent.embedding.weight[4:])
    assert "_head" in build("thvc", "heads=false").mismatched_layer(parent)
