"""Training's fast form against the papers' equations, written out for one caption at a time."""

from dataclasses import replace

import pytest
import torch
from torch import cat, sigmoid, tanh
from torch.nn import functional

from clipsay.models.recurrent.layers import Dropout
from clipsay.text.vocabulary import PAD, START


def clips(batch):
    """Each clip's real frames, and its captions without padding."""
    for at, (mask, captions) in enumerate(zip(batch.mask, batch.captions, strict=True)):
        streams = {name: stream[at, mask] for name, stream in batch.streams.items()}
        yield at, streams, [c[c != PAD].tolist() for c in captions if c[0] != PAD]


def attend(layer, query, frames):
    weights = layer.score(tanh(layer.key(frames) + layer.query(query)))[:, 0].softmax(0)
    return weights @ frames, weights


def weights_of(cell):
    return cell.weight_ih, cell.weight_hh, cell.bias_ih, cell.bias_hh


def gru(cell, inputs, hidden):
    return torch.gru_cell(inputs[None], hidden[None], *weights_of(cell))[0]


def step_function(logit):
    return sigmoid(logit) + ((logit > 0).float() - sigmoid(logit)).detach()


def mean(values):
    return cat([value.flatten() for value in values]).mean()


def plain_thvc(model, batch):
    likelihoods, attention = [], []
    heads, coherent = ({name: [] for name in batch.streams} for _ in range(2))
    for at, streams, captions in clips(batch):
        refined = []
        for name, stream in streams.items():
            head = model.heads[name]
            refined.append(frames := head.hidden(model.project[name](stream)).relu())
            chance = sigmoid(head.classify(frames).mean(0))
            heads[name].append(functional.binary_cross_entropy(chance, batch.labels[name][at]))
            coherent[name].append((frames[1:] - frames[:-1]).abs())
        for caption in captions:
            hidden = cell = language = torch.zeros(8)
            visual, total = torch.zeros(24), 0
            for t, (before, word) in enumerate(zip([START, *caption], caption, strict=False)):
                attended = [attend(model.attention, hidden, frames) for frames in refined]
                attention += [(weights[1:] - weights[:-1]).abs() for _, weights in attended]
                v, e = cat([vector for vector, _ in attended]), model.embedding.weight[before]
                gate = model.stream_gate
                v = sigmoid(gate.widen(gate.narrow(cat([v, visual, language])))) * v
                gate = model.source_target_gate
                both = tanh(gate.narrow(cat([v + visual, e + language])))
                v, e = sigmoid(gate.source(both)) * v, sigmoid(gate.target(both)) * e
                state = hidden[None], cell[None]
                [hidden], [cell] = torch.lstm_cell(
                    cat([v, e])[None], state, *weights_of(model.lstm)
                )
                visual, language = visual + v.detach() / (t + 1), language + e.detach() / (t + 1)
                total += model.vocabulary(hidden).log_softmax(0)[word]
            likelihoods.append(total)
    smooth = {name: mean(steps) for name, steps in coherent.items()}
    return {
        "words": -mean(likelihoods),
        "heads": sum(map(mean, heads.values())),
        "coherent": 0.1 * (smooth["appearance"] + smooth["object"])
        + 0.01 * (smooth["motion"] + mean(attention)),
    }


def plain_encoders(model, features):
    frames, encoder = model.project(features), model.boundary_encoder
    back = model.bidirectional.back(frames.flip(0))[0].flip(0)
    video = torch.zeros(8)
    chunk = gru(encoder.lower, frames[0], torch.zeros(8))
    for frame in frames[1:]:
        beta = step_function(encoder.detect(cat([frame, chunk])))
        video = beta * gru(encoder.upper, chunk, video) + (1 - beta) * video
        chunk = gru(encoder.lower, frame, (1 - beta) * chunk)
    return cat([model.bidirectional.onward(frames)[0], back], 1), gru(encoder.upper, chunk, video)


def plain_boundary(model, batch):
    likelihoods, cell = [], model.decoder.phrase
    for _, streams, captions in clips(batch):
        encoded, video = plain_encoders(model, cat(list(streams.values()), 1))
        for caption in captions:
            hidden, phrase, finished, total = video, torch.zeros(8), torch.zeros(8), 0
            for before, word in zip([START, *caption], caption, strict=False):
                hidden = gru(model.decoder.gru, finished, hidden)
                attended, _ = attend(model.attention, hidden, encoded)
                inputs = cat([hidden, model.embedding.weight[before], attended])
                z, r = sigmoid(cell.gates(cat([inputs, phrase]))).chunk(2)
                output = z * tanh(cell.candidate(cat([r * phrase, inputs]))) + (1 - z) * phrase
                s = step_function(cell.goes_on(cat([output, hidden])))
                phrase, finished = s * output, (1 - s) * output
                total += model.vocabulary(output).log_softmax(0)[word]
            likelihoods.append(total)
    return {"words": -mean(likelihoods)}


def plain_prediction(model, batch):
    errors, predictor = [], model.predictor
    for _, streams, _ in clips(replace(batch, captions=torch.zeros(2, 1, 1, dtype=torch.long))):
        features = cat(list(streams.values()), 1)
        encoded, hidden = plain_encoders(model, features[: len(features) // 2])
        output = torch.zeros(features.shape[1])
        for truth in features[len(features) // 2 :]:
            attended, _ = attend(model.attention, hidden, encoded)
            hidden = gru(predictor.gru, cat([predictor.embed(output), attended]), hidden)
            output = predictor.features(hidden)
            errors.append((output - truth) ** 2)
    return {"prediction": mean(errors)}


@pytest.mark.parametrize(
    ("name", "plain"),
    [("thvc", plain_thvc), ("boundary", plain_boundary), ("boundary", plain_prediction)],
)
def test_losses_and_gradients(build, batch, name, plain):
    model, inputs = build(name), batch()
    if plain is plain_prediction:
        inputs = replace(inputs, captions=inputs.captions[:, :0])
    expected, terms = plain(model, inputs), model(inputs)
    for term, value in expected.items():
        torch.testing.assert_close(terms[term], value)
        ours, theirs = (
            torch.autograd.grad(loss, model.parameters(), retain_graph=True, materialize_grads=True)
            for loss in (terms[term], value)
        )
        torch.testing.assert_close(ours, theirs, atol=1e-6, rtol=1e-4)


@pytest.mark.parametrize("name", ["thvc", "boundary"])
def test_searching_steps_as_training_does(build, batch, name):
    model, inputs = build(name), batch()
    memory, state = model.encode(inputs.streams, inputs.mask)
    unrolled = model.unroll(memory, state, inputs.captions)
    state = {key: value.expand(-1, 4, -1) for key, value in state.items()}
    for at, tokens in enumerate(inputs.previous.unbind(-1)):
        output, state, _ = model.step(memory, state, tokens)
        real = inputs.captions[..., at] != PAD
        torch.testing.assert_close(output[real], unrolled.outputs[unrolled.rows[..., at][real]])


@pytest.mark.parametrize("name", ["thvc", "boundary"])
def test_bf16_points_the_same_way(build, batch, name):
    model = build(name)

    def gradient(mixed):
        with torch.autocast("cpu", torch.bfloat16, enabled=mixed):
            loss = model(batch())["words"]
        each = torch.autograd.grad(loss, model.parameters(), materialize_grads=True)
        return cat([part.flatten() for part in each]).double()

    assert 0.99 < torch.cosine_similarity(gradient(True), gradient(False), 0) < 1


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_dropout_drops_its_share_everywhere_and_keeps_the_mean(share):
    torch.manual_seed(0)
    kept = Dropout(share)(torch.ones(50_000, 4))
    torch.testing.assert_close(
        (kept == 0).float().mean(0), torch.full([4], share), atol=0.01, rtol=0
    )
    assert kept.mean() == pytest.approx(1, abs=0.02)
