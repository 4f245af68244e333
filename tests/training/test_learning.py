"""What trained models write, under each strategy and from each kind of data."""

import json

import pytest
import torch

import clipsay
from clipsay.errors import DatasetError, UsageError
from clipsay.models.folder import ModelFolder
from clipsay.models.recurrent.strategies import objective_of
from clipsay.models.weights import load_network
from clipsay.text.sentences import sentence
from clipsay.text.tokens import caption_words
from clipsay.training.config import ScheduledSamplingConfig, TrainingConfig
from clipsay.training.examples import Example, collate, plan_epoch


def test_both_models_learn_their_clips(corpus, sentences, thvc_model, boundary_model):
    assert corpus.written(thvc_model) == sentences
    assert corpus.written(boundary_model) == sentences


def test_a_caption_carries_boundaries_and_neither_gate_collapses(corpus, sentences, boundary_model):
    model = clipsay.load_model(boundary_model, features={"appearance": corpus.archive})
    captions = list(model.caption_all(corpus.dataset))
    assert [caption.caption for caption in captions] == [sentence(s.split()) for s in sentences]
    assert [" ".join(caption.phrases) for caption in captions] == sentences
    gaps = sum(text.count(" ") for text in sentences)
    assert 0.05 < sum(len(caption.phrases) - 1 for caption in captions) / gaps < 0.7
    gaps = sum(len(rows) - 1 for rows in corpus.arrays.values())
    assert 0.05 < sum(len(caption.boundary_frames) for caption in captions) / gaps < 0.7


def test_boundaries_are_timed_within_a_span(corpus, boundary_model, cli, tmp_path, capsys):
    rows = [{"id": name, "start": 10, "end": 34} for name in corpus.captions] + [{"id": "lost"}]
    (tmp_path / "spans.jsonl").write_text("\n".join(map(json.dumps, rows)))
    model = "--model", boundary_model, *corpus.features
    cli("caption", tmp_path / "spans.jsonl", *model, "--format", "jsonl")
    *records, lost = map(json.loads, capsys.readouterr().out.splitlines())
    assert "lost: has no features" in lost["error"]
    for record in records:
        part = 24 / min(8, len(corpus.arrays[record["id"]]))  # The preset reads 8 frames at most.
        times = [10 + part * frame for frame in record["boundary_frames"]]
        assert record["video_boundaries"] == pytest.approx(times)


def test_a_model_of_features_refuses_video(thvc_model):
    with pytest.raises(UsageError, match=r"precomputed features.*--features appearance=PATH"):
        clipsay.load_model(thvc_model)


def test_ten_clips_without_validation_train_to_sentences(corpus, sentences, tmp_path, capsys):
    corpus.train(tmp_path, val=False)
    assert "Setting 2 of 10 clips aside" in capsys.readouterr().err
    assert sum(map(str.__eq__, corpus.written(tmp_path), sentences)) == 8


def test_fine_tuning_grows_the_vocabulary_and_forgets_nothing_at_first(
    corpus, make_corpus, thvc_model, cli, tmp_path
):
    new = ["a zebra is yawning", "a pilot is waving"]
    more = make_corpus(tmp_path / "data", {f"clip{at}": [s] * 20 for at, s in enumerate(new)})

    def tune(output, *changes):
        cli(*more.arguments(tmp_path / output, *changes), "--from", thvc_model)
        return tmp_path / output

    assert corpus.written(tune("barely", "epochs=1", "learning_rate=1e-9")) == corpus.written(
        thvc_model
    )
    assert more.written(tune("well", "epochs=8")) == new
    for change in "width=64", "stream_gate=false", "heads=false":
        with pytest.raises(UsageError, match="change the shape"):
            tune("other", change)


def test_fine_tuning_starts_new_words_as_rare_as_they_are(make_corpus, thvc_model, cli, tmp_path):
    texts = ["a man is skiing on snow"] * 4 + ["a zebra"]
    more = make_corpus(tmp_path / "data", {"clip0": texts, "clip1": texts})
    changes = "epochs=1", "learning_rate=1e-9", "min_count=1"
    cli(*more.arguments(tmp_path / "run", *changes), "--from", thvc_model)
    old, new = (load_network(ModelFolder.open(f)) for f in (thvc_model, tmp_path / "run"))
    biases = dict(zip(new.row_names()["vocabulary"], new.vocabulary.bias.tolist(), strict=True))
    assert biases["zebra"] < old.vocabulary.bias.mean() + 1 < -2


def test_other_languages_train(make_corpus, tmp_path):
    texts = ["一个男人在弹吉他。", "Un niño va a abrir (la) puerta.", "एक आदमी गा रहा है।"]
    corpus = make_corpus(tmp_path / "data", {f"clip{at}": [s] * 15 for at, s in enumerate(texts)})
    corpus.train(tmp_path / "run", "epochs=8")
    assert [sentence(text.split(), english=False) for text in corpus.written(tmp_path / "run")] == [
        "一个男人在弹吉他.",
        "Un niño va a abrir la puerta.",
        "एक आदमी गा रहा है.",
    ]


def test_brackets_are_not_words():
    assert caption_words("A man (tall) [sic] & {his} dog*") == "a man tall sic & his dog".split()  # noqa: SIM905


def test_only_video_prediction_takes_clips_without_captions(corpus, make_corpus, tmp_path):
    mixed = make_corpus(tmp_path / "data", corpus.captions | {"silent": []})
    log = mixed.train(tmp_path / "run", "epochs=1", preset="boundary", val=False)
    assert log[0]["prediction"] > 0
    with pytest.raises(DatasetError, match="silent: has no caption"):
        mixed.train(tmp_path / "other", "prediction=0", preset="boundary", val=False)


def test_an_epoch_has_each_caption_once_and_its_share_of_prediction_steps():
    examples = [Example(at, [[at, n] for n in range(at % 8)]) for at in range(100)]
    steps = plan_epoch(examples, TrainingConfig(), 1, uncaptioned_share=0.5)
    shown = [caption for step in steps for example in step for caption in example.captions]
    assert sorted(shown) == [caption for example in examples for caption in example.captions]
    predicting = [step for step in steps if not any(example.captions for example in step)]
    assert 2 * len(predicting) == len(steps)
    assert any(example.streams % 8 == 0 for step in predicting for example in step)


@pytest.fixture
def model_and_batch(corpus, thvc_model):
    torch.manual_seed(0)
    captioner = load_network(ModelFolder.open(thvc_model))
    labels = dict.fromkeys(captioner.config.labels, frozenset())
    examples = [
        Example({"appearance": rows}.copy, [[9, 8, 7, 6, 5]], labels)
        for rows in corpus.arrays.values()
    ]
    return captioner, collate(examples, captioner.config, "cpu")


def test_scheduled_sampling_follows_the_papers_schedule(model_and_batch):
    captioner, batch = model_and_batch
    sampling = ScheduledSamplingConfig(every=20)
    shares = [sampling.share(epoch) for epoch in (1, 20, 21, 41, 81, 900)]
    assert shares == pytest.approx([0, 0, 0.025, 0.05, 0.1, 0.1])
    objective = objective_of(
        captioner, TrainingConfig(strategy="scheduled_sampling", sampling=sampling)
    )
    assert (
        objective(batch, 1)["words"] == captioner(batch)["words"] != objective(batch, 81)["words"]
    )


def test_the_professor_and_the_decoder_each_learn_from_their_own_loss(model_and_batch):
    captioner, batch = model_and_batch
    objective = objective_of(captioner, TrainingConfig(strategy="professor_forcing"))
    optimiser = torch.optim.Adam(objective.discriminator.parameters(), 0.003)

    def learners(loss):
        objective.zero_grad()
        loss.backward()
        moved = (n for n, w in objective.named_parameters() if w.grad is not None and w.grad.any())
        return {name.split(".")[0] for name in moved}

    for _ in range(100):
        if (terms := objective(batch, 1))["discriminator_rate"] > 0.75:
            break
        assert terms["fooling"] == 0
        assert learners(terms["judging"]) == {"discriminator"}
        optimiser.step()
    assert learners(terms["fooling"]) == {"captioner"}
