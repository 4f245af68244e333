import gzip

import pytest

from clipsay import evaluate
from clipsay.metrics.meteor import paraphrases


@pytest.fixture
def score(tmp_path, monkeypatch):
    """Scores as a new process would, with a table of one paraphrase."""
    (tmp_path / "table.gz").write_bytes(gzip.compress(b"0.5\nzip zap\nfoo bar\n"))
    monkeypatch.setattr(paraphrases, "table", lambda _: tmp_path / "table.gz")
    monkeypatch.setenv("CLIPSAY_CACHE", str(tmp_path / "cache"))

    def run():
        paraphrases.paraphrases.cache_clear()
        return evaluate(["zip zap"], ["foo bar"], metrics="meteor").meteor

    yield run
    paraphrases.paraphrases.cache_clear()


def test_is_built_once_and_again_if_damaged(score, tmp_path, capsys):
    assert [score(), score()] == pytest.approx([60, 60])
    assert capsys.readouterr().err.count("Indexing") == 1
    (index,) = (tmp_path / "cache").rglob("*.npy")
    whole = index.read_bytes()
    for damaged in (whole[:-8] + bytes(8), whole[:-1], b""):
        paraphrases.paraphrases.cache_clear()
        index.write_bytes(damaged)
        assert score() == pytest.approx(60)


def test_a_cache_that_cannot_be_written_costs_only_time(score, tmp_path, capsys):
    (tmp_path / "cache").write_text("a file where the folder should be")
    assert score() == pytest.approx(60)
    assert "CLIPSAY_CACHE" in capsys.readouterr().err
