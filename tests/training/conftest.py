import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from tiny import SCENES

from clipsay.cli import app

SMALL = "width=32", "attention_width=8", "dropout=0", "learning_rate=0.01", "mixed_precision=no"


def invoke(*arguments):
    """The command, in this process: each new one would spend seconds importing torch."""
    app(list(map(str, arguments)), standalone_mode=False)


@pytest.fixture(scope="session")
def cli():
    return invoke


@dataclass
class Corpus:
    """A dataset without videos, and its features: two scenes to a clip, and 6 to 10 frames."""

    folder: Path
    captions: dict[str, list[str]]

    def __post_init__(self):
        self.folder.mkdir(exist_ok=True)
        self.dataset, self.archive = self.folder / "clips.jsonl", self.folder / "features.npz"
        self.features = "--features", f"appearance={self.archive}"
        rows = ({"id": name, "captions": texts} for name, texts in self.captions.items())
        self.dataset.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        random = np.random.default_rng(0)
        self.arrays = {
            name: random.normal(size=(2, 12)).repeat(3 + at % 3, 0).astype("f4")
            for at, name in enumerate(self.captions)
        }
        np.savez(self.archive, **self.arrays)

    def arguments(self, output, *changes, preset="thvc", val=True):
        settings = [word for change in [*SMALL, *changes] for word in ("--set", change)]
        chosen = ["--preset", preset, *settings, *(["--val", self.dataset] * val)]
        return ["train", self.dataset, *self.features, "--output", output, *chosen]

    def train(self, output, *changes, **options):
        """Gives the run's log."""
        invoke(*self.arguments(output, *changes, **options))
        return list(map(json.loads, (output / "log.jsonl").read_text().splitlines()))

    def written(self, output):
        from clipsay.datasets import read_dataset
        from clipsay.features.precomputed import Precomputed
        from clipsay.models.folder import ModelFolder
        from clipsay.models.weights import load_network
        from clipsay.training.validation import write_captions

        store = Precomputed({"appearance": self.archive}, 20)
        captioner = load_network(ModelFolder.open(output))
        return write_captions(captioner, read_dataset(self.dataset), store.__getitem__)


@pytest.fixture(scope="session")
def make_corpus():
    return Corpus


@pytest.fixture(scope="session")
def sentences():
    return [caption for _, caption in SCENES.values()]


@pytest.fixture(scope="session")
def corpus(tmp_path_factory, sentences):
    captions = {f"clip{at}": [text] for at, text in enumerate(sentences)}
    return Corpus(tmp_path_factory.mktemp("corpus"), captions)


@pytest.fixture(scope="session")
def thvc_model(corpus, tmp_path_factory):
    corpus.train(folder := tmp_path_factory.mktemp("thvc"), "epochs=12")
    return folder


@pytest.fixture(scope="session")
def boundary_model(corpus, tmp_path_factory):
    corpus.train(folder := tmp_path_factory.mktemp("boundary"), "epochs=14", preset="boundary")
    return folder
