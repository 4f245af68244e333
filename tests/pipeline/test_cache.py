"""A cache may never change an answer."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tiny
from footage import CAR, FROG, WHALE, show

import clipsay
from clipsay.backbones.graphs import Engine
from clipsay.backbones.texts import text_vectors
from clipsay.datasets import read_dataset
from clipsay.errors import VideoError
from clipsay.features.extractor import Extractor
from clipsay.features.store import FeatureStore
from clipsay.inputs import file_clip
from clipsay.results import Caption
from clipsay.search.index import Index
from clipsay.search.space import Space
from clipsay.video import Decoder


@pytest.fixture(autouse=True)
def own_cache(cache, toy_model, tmp_path, monkeypatch):
    """Empty, but for the graphs."""
    (folder := tmp_path / "cache").mkdir()
    (folder / "graphs").symlink_to(cache / "graphs")
    monkeypatch.setenv("CLIPSAY_CACHE", str(folder))
    return folder


@pytest.fixture
def model(toy_model, own_cache):
    return clipsay.load_model(toy_model)


def said(model, video, shots=None):
    return [result.caption for result in model.caption_all(video, shots=shots)]


def swap(first, second):
    spare = first.rename(first.with_name("spare"))
    second.rename(first)
    spare.rename(second)


def swap_while_decoding(monkeypatch, first, second):
    ask = Decoder._ask

    def swapped(*arguments):
        swap(first, second)
        replies = list(ask(*arguments))
        swap(first, second)
        return iter(replies)

    monkeypatch.setattr(Decoder, "_ask", swapped)


@pytest.mark.parametrize("shots", [None, True])
def test_a_file_replaced_after_it_was_hashed_spoils_nothing(model, tmp_path, monkeypatch, shots):
    car, other = (
        show(tmp_path / "a.mp4", CAR),
        show(tmp_path / "b.mp4", FROG, WHALE, each=35, fps=2),
    )
    with monkeypatch.context() as patch:
        swap_while_decoding(patch, car, other)
        assert said(model, car, shots) == [FROG, WHALE]
    assert said(model, car, shots) == [CAR]


def test_nor_does_it_spoil_the_search_index(model, tmp_path, monkeypatch):
    car, other = show(tmp_path / "a.mp4", CAR), show(tmp_path / "b.mp4", FROG, WHALE)
    index = Index(Space(model.folder, model.engine), model.reader)
    with monkeypatch.context() as patch:
        swap_while_decoding(patch, car, other)
        [two_shots] = index.entries([file_clip(car)])
    [one_shot] = index.entries([file_clip(car)])
    assert len(two_shots.vectors) == 2 * len(one_shot.vectors)


@pytest.mark.parametrize("in_place", [False, True])
def test_swapped_files_of_one_size_and_time_swap_captions(model, tmp_path, in_place):
    videos = show(tmp_path / "a.mp4", CAR), show(tmp_path / "b.mp4", FROG)
    contents = [video.read_bytes().ljust(9000, b"\0") for video in videos]

    def save(contents):
        for video, content in zip(videos, contents, strict=True):
            video.write_bytes(content)
            os.utime(video, (0, 0))

    save(contents)
    assert said(model, videos) == [CAR, FROG]
    save(contents[::-1]) if in_place else swap(*videos)
    assert said(model, videos) == [FROG, CAR]


def test_a_model_that_changed_since_it_was_loaded_leaves_nothing_under_its_name(
    toy_model, tmp_path
):
    config = shutil.copytree(toy_model, tmp_path / "model") / "config.json"
    model, video = clipsay.load_model(config.parent), show(tmp_path / "a.mp4", CAR)
    model.captioner.write = lambda *_: [Caption(None, 0, 2, "Of the new weights.", None, ())]
    config.write_text(config.read_text() + " ")
    model.caption(video)
    assert said(clipsay.load_model(toy_model), video) == [CAR]


def test_shots_that_were_evicted_are_read_again(model, toy_model, tmp_path, monkeypatch):
    video = show(tmp_path / "a.mp4", CAR, FROG, WHALE)
    shots = said(model, video, True)
    cache = model.reader.cache
    lost, get = cache.shot_keys(cache.key_of(file_clip(video)))[1], cache.get
    monkeypatch.setattr(cache, "get", lambda key: None if key == lost else get(key))
    assert said(model, video, True) == shots == [CAR, FROG, WHALE]


@pytest.mark.parametrize("fault", ["damaged", "unusable", "no room"])
def test_a_bad_cache_costs_only_time(toy_model, own_cache, tmp_path, monkeypatch, fault):
    for name in ("features", "captions", "digests", "outlines", "texts", "search"):
        path = own_cache / f"{name}.sqlite"
        path.mkdir() if fault == "unusable" else path.write_text("junk" * 99 * (fault == "damaged"))
    monkeypatch.setenv("CLIPSAY_CACHE_GB", "0" if fault == "no room" else "1")
    model, video = clipsay.load_model(toy_model), show(tmp_path / "a.mp4", CAR, FROG)
    copy = shutil.copy(video, tmp_path / "b.mp4")
    assert said(model, [video, copy], True) == said(model, [copy, video], True) == [CAR, FROG] * 2
    [entry] = Index(Space(model.folder, model.engine), model.reader).entries([file_clip(video)])
    assert entry.vectors.any()


@pytest.mark.parametrize("fault", ["unusable", "no room"])
def test_training_extracts_once_whatever_the_cache_can_take(
    model, toy_model, toy_dataset, own_cache, tmp_path, monkeypatch, fault
):
    monkeypatch.setenv("CLIPSAY_CACHE_GB", "0")
    if fault == "unusable":
        (own_cache / "features.sqlite").mkdir()
    store, clips = FeatureStore(model.folder.config.recipe, Engine()), read_dataset(toy_dataset)
    assert store.fill(clips) == []
    clipsay.load_model(toy_model).caption(show(tmp_path / "a.mp4", CAR))  # This evicts.
    monkeypatch.setattr(Extractor, "start", None)
    assert all(store[clip]["motion"].any() for clip in clips)


def test_extract_does_not_claim_what_it_could_not_keep(
    command, toy_dataset, tiny_backbone, own_cache
):
    (own_cache / "features.sqlite").mkdir()
    done = command("extract", toy_dataset, *tiny.settings(tiny_backbone), status=1)
    assert done.stderr.endswith("the cache could not keep all of the features\n")


def test_training_extracts_what_is_missing_but_refuses_a_changed_video(model, tmp_path):
    clip = file_clip(video := show(tmp_path / "a.mp4", CAR))
    store = FeatureStore(model.folder.config.recipe, Engine())
    store.fingerprint(clip)
    assert store[clip]["motion"].any()
    show(video, FROG)
    with pytest.raises(VideoError, match="changed during the run"):
        store[clip]


def test_training_on_a_gpu_takes_what_a_cpu_extracted(model, toy_dataset):
    recipe, clips = model.folder.config.recipe, read_dataset(toy_dataset)
    (extracted := FeatureStore(recipe, Engine())).extract(clips)
    store = FeatureStore(recipe, Engine("cuda", "float32"), or_cached=Engine())
    assert store.fill(clips) == []
    np.testing.assert_array_equal(store[clips[0]]["motion"], extracted[clips[0]]["motion"])


def test_a_texts_vector_does_not_depend_on_its_company(tiny_backbone, tmp_path, monkeypatch):
    together = text_vectors(str(tiny_backbone), ["a frog", "an owl is flying"], Engine())
    monkeypatch.setattr("clipsay.caching.SqliteCache.get", lambda *_: None)
    np.testing.assert_array_equal(
        text_vectors(str(tiny_backbone), ["a frog"], Engine()), together[:1]
    )


def test_a_change_to_our_code_renews_only_what_that_code_makes(toy_model, tmp_path):
    script = """if True:
        import sys, clipsay
        from clipsay.backbones.towers import vision_conversion
        from clipsay.features.store import FeatureStore
        from clipsay.inputs import file_clip
        model, clip = clipsay.load_model(sys.argv[1]), file_clip(sys.argv[2])
        recipe, engine = model.folder.config.recipe, model.engine
        print("signature", model.signature)
        print("fingerprint", FeatureStore(recipe, engine).fingerprint(clip))
        print("graphs", vision_conversion(recipe.backbones[0], 4, engine).key)
        print("features", model.reader.cache.key_of(clip))
        print("captions", model._captions._maker)
    """
    package = shutil.copytree(Path(clipsay.__file__).parent, tmp_path / "copy/clipsay")
    run = [sys.executable, "-c", script, toy_model, show(tmp_path / "a.mp4", CAR)]

    def keys():
        env = os.environ | {"PYTHONPATH": str(package.parent)}
        return set(subprocess.check_output(run, env=env, text=True).splitlines())

    now = keys()
    for name, renewed in {
        "checking/calibration.json": ["captions"],
        "video/sampling.py": ["captions", "features"],
        "backbones/export/int8.py": ["captions", "features", "graphs"],
    }.items():
        (package / name).write_text((package / name).read_text() + "\n")
        before, now = now, keys()
        assert sorted(line.split()[0] for line in now - before) == renewed


def test_a_model_that_has_captioned_works_in_a_forked_pool(toy_model, tmp_path):
    script = """if True:
        import multiprocessing, os, sys, clipsay
        model = clipsay.load_model(sys.argv[1])
        def caption(video):
            return model.caption(video).caption
        print(caption(sys.argv[2]), flush=True)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(*pool.map_async(caption, sys.argv[2:]).get(60), sep="\\n", flush=True)
        if not os.fork():  # Unlike a pool's, this child frees its objects as it ends.
            sys.exit(print(model.caption(sys.argv[3], end=1).caption))
        os.wait()
        print(model.caption(sys.argv[4], end=1).caption)
    """
    videos = [show(tmp_path / f"{n}.mp4", each) for n, each in enumerate([CAR, FROG, WHALE])]
    env = os.environ | {"OMP_NUM_THREADS": "4"}
    run = [sys.executable, "-c", script, toy_model, *videos]
    output = subprocess.check_output(run, env=env, text=True, timeout=200)
    assert output.splitlines() == [CAR, CAR, FROG, WHALE, FROG, WHALE]
