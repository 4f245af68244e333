from dataclasses import replace

import pytest
import torch

from clipsay.experiments.catalogue import experiment

VARIANTS = {v.run: v.changes for v in experiment("boundary-variants").variants}


def uncaptioned(batch):
    return replace(batch, captions=batch.captions[:, :0])


def learners(model, batch):
    """The weights that a step on this batch moves."""
    model.zero_grad()
    terms = model(batch)
    terms.get("words", terms.get("prediction")).backward()
    return {name for name, w in model.named_parameters() if w.grad is not None and w.grad.any()}


@pytest.mark.parametrize("variant", VARIANTS)
def test_padded_frames_change_nothing(build, batch, variant):
    model, padded = build("boundary", *VARIANTS[variant]), batch(padding=3, filler=99)
    torch.testing.assert_close(model(padded), model(batch()))
    if model.uncaptioned_share:
        torch.testing.assert_close(model(uncaptioned(padded)), model(uncaptioned(batch())))


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_weight_learns_and_the_binary_gates_too(build, batch, variant):
    model = build("boundary", *VARIANTS[variant])
    moved = learners(model, batch())
    if model.uncaptioned_share:
        moved |= learners(model, uncaptioned(batch()))
    assert moved == dict(model.named_parameters()).keys()


@pytest.mark.parametrize("shared", [True, False])
def test_each_task_leaves_the_other_decoder_frozen(build, batch, shared):
    model = build("boundary", f"shared_attention={shared}")
    captioning, predicting = (
        {name.split(".")[0] for name in learners(model, inputs)}
        for inputs in (batch(), uncaptioned(batch()))
    )
    encoders = {"project", "bidirectional", "boundary_encoder"}
    assert captioning & predicting == encoders | ({"attention"} if shared else set())
    assert all(weight.grad is None for weight in model.decoder.parameters())


def test_the_predictor_cannot_see_the_half_it_predicts(build, batch):
    inputs = batch()
    frames = inputs.streams["motion"].requires_grad_()
    predicted, truth, real = build("boundary").predict(inputs.streams, inputs.mask)
    predicted.sum().backward()
    assert frames.grad.any(-1).tolist() == [[True] * n + [False] * (9 - n) for n in (4, 3)]
    assert torch.equal(truth[real][:, 6:11], torch.cat([frames[0, 4:], frames[1, 3:6]]))


@torch.no_grad()
def test_a_boundary_hides_what_came_before_it_from_the_lower_gru(build):
    encoder, frames = build("boundary").boundary_encoder, torch.randn(1, 3, 8)
    encoder.detect.bias[:] = 1e4
    state, boundaries = encoder(frames, torch.ones(1, 3, dtype=torch.bool))
    expected = blank = torch.zeros(1, 8)
    for frame in frames.unbind(1):
        expected = encoder.upper(encoder.lower(frame, blank), expected)
    assert boundaries.tolist() == [[0, 1, 1]]
    torch.testing.assert_close(state, expected)
