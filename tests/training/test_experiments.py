import numpy as np
import pytest

import clipsay
from clipsay.errors import UsageError
from clipsay.experiments.catalogue import EXPERIMENTS, Claim, Experiment, Variant
from clipsay.experiments.tables import report
from clipsay.metrics.suite import ReferenceSet, System
from clipsay.training.presets import preset


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_runs_differ_in_their_settings_exactly_when_they_differ_in_name(name):
    base, variants = preset(EXPERIMENTS[name].preset), EXPERIMENTS[name].variants
    pairs = {(v.run, base.with_changes(v.changes).model_dump_json()) for v in variants}
    assert len(pairs) == len(dict(pairs)) == len({config for _, config in pairs})


def test_an_experiment_writes_its_table_and_resumes(corpus, cli, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("clipsay.metrics.meteor.tables.installed", lambda: False)  # Slow to index.
    _, *options = corpus.arguments(tmp_path, "epochs=2", preset="boundary")
    arguments = "experiment", "boundary", *options, "--test", corpus.dataset, "--seeds", 2
    cli(*arguments)
    table = capsys.readouterr().out
    assert table == (tmp_path / "boundary.md").read_text()
    written = sorted(tmp_path.glob("boundary/seed-*/captions-*-beam-12.jsonl"))
    scores = [clipsay.evaluate(path, corpus.dataset, metrics="cider").cider for path in written]
    assert len(set(scores)) == 2
    assert "(10 clips, of which 10 were trained on)" in table
    assert f"| {np.mean(scores):.1f} (" in table
    assert "| The paper, on MSVD | 50.3 | 74.3 |" in table  # Without METEOR's column.

    cli(*arguments)
    again = capsys.readouterr()
    assert (again.out, again.err.count("already trained")) == (table, 2)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("boundary", "epochs=1", "is of a boundary model, not a thvc one"),
        ("thvc-components", "heads=false", '"Neither" and "Heads" the same'),
        ("thvc-strategies", "strategy=professor_forcing", '"Teacher forcing" and "Professor'),
    ],
)
def test_a_row_is_what_its_label_says(corpus, cli, tmp_path, name, change, cause):
    with pytest.raises(UsageError, match=cause):
        cli("experiment", name, *corpus.arguments(tmp_path, change)[1:])
    assert not any(tmp_path.iterdir())


def test_a_claim_holds_only_beyond_the_doubt_of_seeds_and_clips(sentences):
    right, wrong = System(sentences), System(sentences[1:] + sentences[:1])
    good, bad, lucky = (Variant(name, name) for name in ("good", "bad", "lucky"))
    captions = {good: [right] * 3, bad: [wrong] * 3, lucky: [right, wrong, wrong]}
    claims = Claim(good, bad), Claim(bad, good), Claim(lucky, bad)
    experiment = Experiment("", "", ("cider",), tuple(captions), claims)
    rows = report(experiment, captions, ReferenceSet([[text] for text in sentences])).splitlines()
    assert [row.split()[-2] for row in rows[-3:]] == ["holds", "reversed", "undecided"]
