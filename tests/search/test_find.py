"""The tiny backbone's text side is random, so only the bundled model is asked for meaning."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from footage import BANANA, CAR, FROG, WHALE, film, show
from hypothesis import given, settings
from hypothesis import strategies as st
from synthetic import dog, joined, scene, write
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

import clipsay
from clipsay.backbones.texts import ORDINARY
from clipsay.backbones.tokenising import IndexedTokenizer, write_index
from clipsay.backbones.towers import TextTower
from clipsay.checking.claims import read_claim
from clipsay.checking.clips import ClipChecker
from clipsay.features.extractor import Extractor
from clipsay.inputs import file_clip
from clipsay.search.index import Index
from clipsay.search.ranking import ranked
from clipsay.search.space import Space

BACKGROUND = ORDINARY.read_text().splitlines()


@pytest.fixture(scope="module")
def model(toy_model):
    """It checks no text, as for a search in another language, so that it lists every match."""
    model = clipsay.load_model(toy_model)
    model.clip_checker = ClipChecker(
        SimpleNamespace(claim=lambda text: read_claim("")), model.reader
    )
    return model


def test_the_bundled_model_lists_only_what_is_there_and_captions_only_that(
    command, bundled, tmp_path, monkeypatch
):
    shots = joined([scene(1), dog(), film(WHALE), dog()], every=1)
    write(tmp_path / "b.mp4", shots, seconds=4, size=(320, 180))
    show(tmp_path / "a.mp4", CAR)
    described, describe = [], bundled.describe
    monkeypatch.setattr(bundled, "describe", lambda s: described.extend(s) or describe(s))
    hits = bundled.search("A dog.", tmp_path)
    assert sorted((hit.start, hit.end) for hit in hits) == [(1, 2), (3, 4)]
    assert len(described) == 2
    for hit in hits:
        assert (hit.score > 2, hit.support > 0.5, "dog" in hit.caption) == (True, True, True)
        assert hit.start <= hit.time < hit.end
    assert bundled.search("A dog.", tmp_path, per_video=1) == hits[:1]
    done = command("search", "a red bus", tmp_path)
    assert (done.stdout, done.stderr) == ("", "clipsay: no match\n")


def test_a_score_is_the_match_in_deviations_above_ordinary_sentences(
    model, tiny_backbone, tmp_path
):
    caption = model.caption(video := show(tmp_path / "a.mp4", FROG))
    features = model.reader.features(file_clip(video))
    texts = TextTower(str(tiny_backbone), model.engine)
    asked, *ordinary = (
        texts([t])[0] @ features.streams["motion"][0] for t in ["frog", *BACKGROUND]
    )
    [hit] = model.search("Frog", video)
    assert hit.score == pytest.approx((asked - np.mean(ordinary)) / np.std(ordinary), abs=0.05)
    assert (hit.start, hit.end, hit.caption) == (caption.start, caption.end, FROG)


def test_hits_are_captions_shots_best_first_whatever_else_is_searched(model, tmp_path):
    video = show(tmp_path / "a.mp4", CAR, FROG, each=7, fps=2)
    show(tmp_path / "b.mp4", WHALE, BANANA)
    hits = model.search("a frog", [tmp_path, video])
    shots = model.caption_all(tmp_path, shots=True)
    assert sorted((h.video, h.start, h.end, h.caption) for h in hits) == [
        (shot.video, shot.start, shot.end, shot.caption) for shot in shots
    ]
    assert len(hits) == 4
    assert hits == sorted(hits, key=lambda hit: -hit.score)
    assert all(hit.start < hit.time < hit.end for hit in hits)
    assert model.search("a frog", video) == [hit for hit in hits if hit.video == str(video)]
    assert len(model.search("a frog", tmp_path, per_video=1)) == 2
    for top in (1, 2, 3):
        assert model.search("a frog", tmp_path, top=top) == hits[:top]


def test_captioned_shots_are_indexed_with_no_backbone_and_changes_are_seen(
    model, tmp_path, monkeypatch
):
    video = show(tmp_path / "a.mp4", WHALE, CAR, each=1.3)
    model.caption(video)
    assert len(model.search("a whale", tmp_path)) == 2  # As if it had never been captioned whole.
    list(model.caption_all(show(video, WHALE, CAR, each=1.4), shots=True))
    with monkeypatch.context() as patch:
        patch.setattr(Extractor, "start", None)
        index = Index(Space(model.folder, model.engine), model.reader)
        assert len(ranked(index, "a whale", [file_clip(video)], 1)[0]) == 2
    show(video, BANANA)
    assert [hit.caption for hit in model.search("a whale", tmp_path)] == [BANANA]


def test_the_command_lists_hits_and_names_bad_files(command, toy_model, tmp_path):
    write(tmp_path / "a.mp4", dog(), size=(320, 180))
    show(tmp_path / "c.mp4", CAR)
    (tmp_path / "b.mp4").touch()
    done = command("search", "a dog", tmp_path, "--model", toy_model, status=1)
    [line] = done.stdout.splitlines()
    assert f"  {tmp_path / 'a.mp4'}: [00:00:00.000 --> " in line
    assert done.stderr.endswith(f"clipsay: {tmp_path / 'b.mp4'}: the file is empty\n")


@pytest.mark.parametrize("text", ["", " ?! ", "dog " * 1000, "caf\udce9"], ids=range(4))
def test_a_text_that_cannot_be_read_is_refused(model, toy_dataset, text):
    with pytest.raises(clipsay.ClipsayError, match="the text to search for"):
        model.search(text, toy_dataset)


def test_a_model_with_no_text_side_says_so(toy_model, tiny_backbone, toy_dataset, tmp_path):
    backbone = shutil.copytree(tiny_backbone, tmp_path / "backbone")
    (backbone / "config.json").write_text('{"model_type": "resnet"}')
    config = shutil.copytree(toy_model, tmp_path / "model") / "config.json"
    config.write_text(config.read_text().replace(str(tiny_backbone), str(backbone)))
    with pytest.raises(clipsay.ClipsayError, match="none of its backbones has a text side"):
        clipsay.load_model(config.parent).search("a dog", toy_dataset)


@pytest.mark.parametrize("like", ["SigLIP2", "CLIP"])
def test_a_narrowed_tokeniser_gives_the_whole_ones_tokens(tmp_path, like):
    whole = Tokenizer(models.BPE(unk_token="<unk>"))
    marks = {"end_of_word_suffix": "</w>"} if like == "CLIP" else {}
    if like == "CLIP":
        whole.pre_tokenizer = pre_tokenizers.ByteLevel()
    else:
        whole.normalizer = normalizers.Replace(" ", "▁")
    whole.train_from_iterator(BACKGROUND, trainers.BpeTrainer(special_tokens=["<unk>"], **marks))
    write_index(whole, tmp_path / "index")
    narrowed = IndexedTokenizer(tmp_path / "index")

    @settings(derandomize=True, deadline=None, database=None)
    @given(st.lists(st.sampled_from(" ".join(BACKGROUND).split()) | st.text(max_size=4)))
    def agrees(words):
        assert narrowed(text := " ".join(words)) == whole.encode(text).ids

    agrees()
