import html
import json
import re
import shutil

import numpy as np
import pytest
from footage import SENTENCES
from hypothesis import given, settings
from hypothesis import strategies as st

import clipsay
from clipsay.arrays import stack_streams
from clipsay.cli import app
from clipsay.datasets import read_dataset
from clipsay.models.boundary.captioner import find_boundaries
from clipsay.models.folder import ModelFolder
from clipsay.report.charts import Axis
from clipsay.text.vocabulary import START, Vocabulary


def report(tmp_path, *paths, **options):
    clipsay.write_report(paths, tmp_path / "report.html", **options)
    return (tmp_path / "report.html").read_text()


def traced(run, dataset, **features):
    from clipsay.models.recurrent.tracing import trace_clips
    from clipsay.training.options import open_store

    folder, clips = ModelFolder.open(run), read_dataset(dataset)
    store = open_store(folder.config.recipe, features, "cpu", None)
    assert not store.fill(clips)
    streams = [store[clip] for clip in clips]
    return folder, zip(trace_clips(folder, clips, store), streams, strict=True)


def test_confidence_is_that_of_the_graph_that_captions(toy_model, toy_dataset):
    from clipsay.backbones.graphs import Engine
    from clipsay.models.graphs import GraphNetwork

    folder, each = traced(toy_model, toy_dataset)
    network = GraphNetwork(folder, Engine.choose())
    for (trace, streams), sentence in zip(each, SENTENCES, strict=True):
        assert trace.words == sentence.lower().rstrip(".").split()
        memory, state = network.encode(*stack_streams([streams]))
        tokens = [START, *Vocabulary(folder.config.words).encode(trace.words)]
        for at, confidence in enumerate(trace.confidence):
            scores, state = network.step(memory, state, np.array([[tokens[at]]]))
            assert confidence == pytest.approx(np.exp(scores[0, 0, tokens[at + 1]]), abs=0.02)
        assert list(trace.attention) == ["appearance", "motion", "object"]
        assert np.sum(list(trace.attention.values()), -1) == pytest.approx(1, abs=1e-5)


def test_the_gates_are_the_models_own(toy_model, toy_dataset, tmp_path):
    from safetensors.numpy import load_file, save_file

    def gates(run):
        text = report(tmp_path, run, references=toy_dataset)
        return dict(re.findall(r"(Visual|Other) \((\d+)\)", text)), re.findall(
            r'"bar".*?>(.*?)<', text
        )

    counts, values = gates(toy_model)
    assert sum(map(int, counts.values())) == len(" ".join(SENTENCES).split())
    assert int(counts["Visual"]) == pytest.approx(30, abs=2)  # By eye, from the ten sentences.
    _, each = traced(toy_model, toy_dataset)
    overall = np.concatenate([trace.source for trace, _ in each]).mean()
    by_kind = np.average(np.array(values[::2], float), weights=list(map(int, counts.values())))
    assert by_kind == pytest.approx(overall, abs=1e-3)

    weights = load_file((stuck := shutil.copytree(toy_model, tmp_path / "x")) / "model.safetensors")
    for name, bias in [("source", 0), ("target", np.log(3))]:
        weights[f"source_target_gate.{name}.weight"][:] = 0
        weights[f"source_target_gate.{name}.bias"][:] = bias
    save_file(weights, stuck / "model.safetensors")
    assert gates(stuck)[1] == ["0.500", "0.750"] * 2


def test_boundaries_are_those_that_captioning_finds(toy_dataset, tmp_path):
    from clipsay.models.network import TorchNetwork
    from clipsay.models.weights import load_network

    random, archive, run = np.random.default_rng(0), tmp_path / "features.npz", tmp_path / "run"
    np.savez(archive, **{f"clip{at}": random.normal(size=(6 + at % 3, 8)) for at in range(10)})
    small = ["width=24", "attention_width=8", "learning_rate=0.01", "prediction=0", "beam=1"]
    data = toy_dataset, "--val", toy_dataset, "--features", f"appearance={archive}"
    changes = [word for change in [*small, "mixed_precision=no"] for word in ("--set", change)]
    arguments = "train", *data, "--preset", "boundary", "--epochs", 3, "--output", run, *changes
    app(list(map(str, arguments)), standalone_mode=False)

    folder, each = traced(run, toy_dataset, appearance=archive)
    network, traces = TorchNetwork(load_network(folder).eval()), []
    for trace, streams in each:
        tokens = Vocabulary(folder.config.words).encode(trace.words)
        found = find_boundaries(network, *stack_streams([streams]), tokens)
        assert trace.boundary_frames == found.frames
        assert np.cumsum([len(p.split()) for p in trace.phrases]).tolist()[:-1] == found.words
        traces.append(trace)
    assert any(trace.boundary_frames for trace in traces)

    text = report(tmp_path, run, references=toy_dataset, features={"appearance": archive})
    phrases, chunks = re.findall(r"<ol.*?</ol>", text, re.DOTALL)[:2]
    assert re.findall("<li>(.*?)</li>", phrases) == traces[0].phrases
    opening = [int(number) - 1 for number in re.findall(r'<li>\s*<img[^>]*"Frame (\d+)"', chunks)]
    assert opening == sorted({0, *traces[0].boundary_frames})
    with pytest.raises(clipsay.ClipsayError, match="give --features appearance=PATH"):
        report(tmp_path, run, references=toy_dataset)


def test_a_folder_of_runs_is_shown_by_what_differs(toy_model, tmp_path, capsys):
    for name, strategy in [("<i>a", "teacher_forcing"), ("b", "professor_forcing")]:
        run = shutil.copytree(toy_model, tmp_path / "runs" / name / "seed-0")
        request = json.loads((run / "run.json").read_text())
        request["training"]["strategy"] = strategy
        (run / "run.json").write_text(json.dumps(request))
    text = report(tmp_path, tmp_path / "runs")
    assert "<i>" not in text
    assert html.escape("<i>a/seed-0") in text
    assert "training.<wbr>strategy</th><td>teacher_forcing</td><td>professor_forcing</td>" in text
    assert "learning_rate" not in text
    assert "--val" in capsys.readouterr().err

    (run / "log.jsonl").write_text('{"epoch": 1}')
    with pytest.raises(clipsay.ClipsayError, match=r"log\.jsonl: not the log that"):
        report(tmp_path, run)


def test_runs_are_found_at_every_depth_and_name_no_folder_of_the_users(toy_model, tmp_path):
    for name in ("mine", "thvc/gates/seed-0"):
        run = shutil.copytree(toy_model, tmp_path / "runs" / name)
        request = json.loads((run / "run.json").read_text())
        request["recipe"]["streams"]["motion"]["backbone"]["name"] = f"{tmp_path}/{run.name}-eyes"
        (run / "run.json").write_text(json.dumps(request))
    text = report(tmp_path, tmp_path / "runs")
    assert "<td>mine-eyes</td><td>seed-0-eyes</td>" in text
    assert str(tmp_path) not in text


def test_a_run_reached_twice_appears_once_under_its_highest_cider(toy_model, tmp_path):
    run = shutil.copytree(toy_model, tmp_path / "runs" / "a")
    (tmp_path / "link").symlink_to(run)
    log = [{"epoch": n, "loss": 1, "cider": 90 / n, "seconds": 1, "kept": n} for n in (1, 2)]
    (run / "log.jsonl").write_text("\n".join(map(json.dumps, log)))
    text = report(tmp_path, tmp_path / "runs", run, tmp_path / "link")
    assert "Highest validation CIDEr</th><td>90.0</td></tr>" in text
    assert "CIDEr of the epoch kept</th><td>45.0</td></tr>" in text


def test_references_and_val_each_do_their_own_job(command, toy_model, toy_dataset, tmp_path):
    for name, caption in {"ours": "A dog.", "truth": "A brown dog."}.items():
        (tmp_path / f"{name}.json").write_text(json.dumps({"a": caption}))
    datasets = "--references", "truth.json", "--val", toy_dataset, "--metrics", "rouge"
    command("report", "ours.json", toy_model, *datasets, cwd=tmp_path)
    text = (tmp_path / "report.html").read_text()
    assert "A brown dog." in text
    assert "own captions of 10 clips" in text
    with pytest.raises(clipsay.ClipsayError, match="one is not needed"):
        report(tmp_path, toy_model, references=tmp_path / "truth.json", val=toy_dataset)


def test_training_clips_are_never_taken_for_validation_ones(toy_model, tmp_path):
    (dataset := tmp_path / "all.csv").write_text("id,caption,split\na,A dog,train\nb,A cat,val\n")
    with pytest.raises(clipsay.ClipsayError, match="'train', 'val'; choose with --split"):
        report(tmp_path, toy_model, references=dataset)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.floats(-1e6, 1e6, width=32), min_size=1))
def test_an_axis_holds_its_values_within_a_few_ticks(values):
    axis = Axis.over(values)
    assert 2 <= len(axis.ticks) <= 8
    assert all(-1e-6 <= axis.share(value) <= 1 + 1e-6 for value in values)
