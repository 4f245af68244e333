"""What a program, or a notebook, may hand over and gets back."""

import base64
import io
import json
import pickle
import re
import tempfile
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from footage import CAR, FROG, show
from PIL import Image

import clipsay


@pytest.fixture(scope="module")
def model(toy_model):
    return clipsay.load_model(toy_model)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return show(tmp_path_factory.mktemp("python") / "a.mp4", CAR, FROG)


def test_bytes_and_open_files_are_captioned(model, video, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    data, expected = video.read_bytes(), model.caption(video, start=2)
    (just_written := io.BytesIO()).write(data)
    with zipfile.ZipFile(io.BytesIO(), "w") as archive, video.open("rb") as file:
        archive.writestr("a.mp4", data)
        for given in (data, bytearray(data), memoryview(data), just_written, archive.open("a.mp4")):
            assert model.caption(given, start=2) == replace(expected, video=None)
        assert model.caption(file, start=2) == expected
        assert file.read() == data
    with pytest.raises(clipsay.ClipsayError, match=r"^video: not a video$"):
        model.caption(b"Not a video.")
    assert not [*tmp_path.iterdir()]


def test_as_dict_gives_the_json_record(model, video, capsys):
    clipsay.write_captions(model, [video, "gone.mp4"], format="json", shots=True)
    results = model.caption_all([video, "gone.mp4"], shots=True)
    assert [result.as_dict() for result in results] == json.loads(capsys.readouterr().out)
    tag = {"video": "a.mp4", "label": "dog", "support": 0.9, "spans": [[0, 1]]}
    assert clipsay.Tag("a.mp4", "dog", 0.9, ((0, 1),)).as_dict() == tag


def test_a_notebook_shows_frames_and_shaded_words(video):
    words = clipsay.Word("frog", 0.9, 3), clipsay.Word("hat", 0.1, 3)
    caption = clipsay.Caption(str(video), 2, 4, "A <b>frog</b> in a hat.", 0.3, words)
    html = caption._repr_html_()
    frames = [base64.b64decode(data) for data in re.findall(r'base64,([^"]+)', html)]
    colours = [np.array(Image.open(io.BytesIO(frame))).mean((0, 1)) for frame in frames]
    assert [colour.argmax() for colour in colours] == [1] * 4  # Green, as the second shot is.
    assert re.findall(r'support ([\d.]+)"[^>]*?(wavy)?">(\w+)', html) == [
        ("0.90", "", "frog"),
        ("0.10", "wavy", "hat"),
    ]
    assert "<b>" not in html
    assert "frog" in replace(caption, video="gone.mp4")._repr_html_()
    assert "<img" in clipsay.Hit(str(video), 0, 2, CAR, 3, 1)._repr_html_()
    assert "not seen" in clipsay.Tag(str(video), "dog", 0.1, ())._repr_html_()
    assert "&lt;a&gt;: gone" in clipsay.Failure("<a>", "<a>: gone")._repr_html_()


WRONG = {
    "video: expected one video": [
        lambda m, v: m.caption(None),
        lambda m, v: m.caption([v, v]),
        lambda m, v: m.caption("a\0.mp4"),
        lambda m, v: m.caption(""),
        lambda m, v: m.check(7, CAR),
    ],
    "binary mode": [lambda m, v: m.caption(io.StringIO("a"))],
    "open for reading": [lambda m, v: m.caption(closed(v))],
    "expected a number of seconds": [
        lambda m, v: m.caption(v, start="1"),
        lambda m, v: m.caption_all(v, end=[1]),
        lambda m, v: m.tag(v, "dog", start=True),
    ],
    "expected True or False": [lambda m, v: m.caption_all(v, shots="no")],
    "paths: expected a path": [
        lambda m, v: m.caption_all(None),
        lambda m, v: m.caption_all([v, 3]),
        lambda m, v: m.caption_all(v.read_bytes()),
        lambda m, v: m.caption_all(""),
    ],
    "exclude: expected": [lambda m, v: m.caption_all(v, exclude=[None])],
    "fps: expected": [lambda m, v: m.caption(np.zeros((1, 8, 8, 3), np.uint8), fps=None)],
    "caption: expected a string": [lambda m, v: m.check(v, None), lambda m, v: m.check(v, [CAR])],
    "dataset: expected": [lambda m, v: m.check_all([v]), lambda m, v: m.check_all(None)],
    "labels: expected strings": [lambda m, v: m.tag(v, None), lambda m, v: m.tag(v, [1])],
    "text: expected a string": [lambda m, v: m.search(v, "a dog")],
    "top: expected a whole number": [lambda m, v: m.search("a dog", v, top=2.5)],
    "it takes video, start": [lambda m, v: m.caption(v, shots=True), lambda m, v: m.caption()],
    "max_length: expected": [
        lambda m, v: m.split(v, v.parent / "clips", max_length="5s"),
        lambda m, v: clipsay.split(m, v, v.parent / "clips", max_length="5s"),
    ],
    "expected a path, or a mapping": [
        lambda m, v: clipsay.evaluate(None, [CAR]),
        lambda m, v: clipsay.evaluate([CAR], [CAR], against=5),
    ],
    "(metrics|names): expected strings": [
        lambda m, v: clipsay.evaluate([CAR], [CAR], metrics=3),
        lambda m, v: clipsay.evaluate([CAR], [CAR], names=[1]),
    ],
    "seed: expected": [lambda m, v: clipsay.evaluate([CAR], [CAR], seed=-1)],
    "it takes predictions": [lambda m, v: clipsay.evaluate([CAR], [CAR], metric="bleu")],
    "model: expected": [lambda m, v: clipsay.write_captions(v, v)],
    "output: expected a path": [
        lambda m, v: clipsay.write_captions(m, v, io.StringIO()),
        lambda m, v: clipsay.write_report(v, None),
    ],
    "folder: expected a path": [lambda m, v: clipsay.load_model(3)],
    "beam: expected": [lambda m, v: clipsay.load_model(beam=0)],
}


def closed(path):
    with path.open("rb") as file:
        return file


@pytest.mark.parametrize(("message", "call"), [(m, c) for m, calls in WRONG.items() for c in calls])
def test_a_wrong_argument_is_told_what_was_expected(model, video, message, call):
    with pytest.raises(clipsay.ClipsayError, match=message):
        call(model, video)


def test_numpys_numbers_are_numbers(model, video):
    said = model.caption(video, start=np.int64(2), end=np.float32(3.5), brief=np.False_)
    assert json.loads(json.dumps(said.as_dict()))["caption"] == FROG


def test_a_cluster_worker_needs_the_same_version(model, video, monkeypatch):
    def on_one_worker(make_worker, clips, address, device):
        monkeypatch.setattr(clipsay, "__version__", workers_version)
        yield from pickle.loads(pickle.dumps(make_worker))()(clips)

    workers_version = clipsay.__version__
    monkeypatch.setattr("clipsay.cluster.captioning.mapped", on_one_worker)
    said = model.caption_all(video, shots=True, prefix="x ", ray="local")
    assert list(map(str, said)) == [f"x {CAR}", f"x {FROG}"]
    workers_version = "99"
    with pytest.raises(clipsay.ClipsayError, match="a worker has another version"):
        list(model.caption_all(video, ray="local"))
