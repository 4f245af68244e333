import os
import shutil

import pytest
from footage import BANANA, CAR, FROG, WHALE, show

import clipsay


@pytest.fixture(scope="module")
def loaded(toy_model):
    return clipsay.load_model(toy_model)


@pytest.fixture
def model(loaded, monkeypatch):
    """Its `asked` lists the videos that the last run gave it."""

    def caption_each(inputs, **options):
        loaded.asked = [os.path.basename(item.video) for item in inputs]  # noqa: PTH119
        return clipsay.Model.caption_each(loaded, inputs, **options)

    monkeypatch.setattr(loaded, "caption_each", caption_each)
    return loaded


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    show(folder / "a.mp4", CAR)
    show(folder / "c.mp4", FROG)
    show(folder / "trip" / "d é.MOV", WHALE, BANANA, muxer="mov")
    return folder


@pytest.fixture
def archive(originals, tmp_path):
    return shutil.copytree(originals, tmp_path / "archive")
