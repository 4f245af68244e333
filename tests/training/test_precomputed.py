import tracemalloc

import h5py
import numpy as np
import pytest

from clipsay.datasets import Clip
from clipsay.errors import DatasetError, UsageError
from clipsay.features.precomputed import Precomputed, feature_files

NAMES = ["vid2", "take.1", "café"]
ROWS = np.random.default_rng(0).normal(size=(3, 4, 5)).astype("f4")


def hdf5(path, entries):
    with h5py.File(path / "f.h5", "w") as file:
        file.update(entries)
    return path / "f.h5"


def npz(path, entries):
    np.savez_compressed(path / "f.npz", **entries)
    return path / "f.npz"


def folder(path, entries):
    for name, rows in entries.items():
        np.save(path / f"{name}.npy", rows)
    return path


def stack(path, names=NAMES):
    np.save(path / "f.npy", ROWS)
    (path / "f.txt").write_text("\r\n".join(names) + "\r\n\r\n", encoding="utf-8-sig")
    return path / "f.npy"


def by_name(spelling="{}", rows=ROWS):
    return dict(zip(map(spelling.format, NAMES), rows, strict=True))


LAYOUTS = {
    "hdf5": lambda path: hdf5(path, by_name()),
    "hdf5 groups": lambda path: hdf5(path, by_name("{}/c3d_features")),
    "hdf5 table": lambda path: hdf5(path, {"ids": NAMES, "feats": ROWS}),
    "npz": lambda path: npz(path, by_name()),
    "npz table": lambda path: npz(path, {"ids": NAMES, "feats": ROWS}),
    "folder": lambda path: folder(path, by_name()),
    "folder of video names": lambda path: folder(path, by_name("{}.avi")),
    "npy with names": stack,
    "doubles, spare axes": lambda path: npz(path, by_name(rows=ROWS[..., None, None].astype("f8"))),
    "padded": lambda path: npz(path, by_name(rows=np.pad(ROWS, [(0, 0), (0, 3), (0, 0)]))),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_features(tmp_path, layout):
    store = Precomputed({"motion": LAYOUTS[layout](tmp_path)}, frames=28)
    clips = [Clip("other", aliases=("vid2",)), Clip("take.1"), Clip("videos/café.mp4")]
    assert np.array_equal([store[clip]["motion"] for clip in clips], ROWS)


def test_streams_are_sampled_to_one_length_and_detections_are_averaged(tmp_path):
    detections = np.array([[[1, 1], [3, 5], [0, 0]], [[7, 7], [0, 0], [0, 0]]])
    files = {
        "appearance": hdf5(tmp_path, {"a": np.arange(24).reshape(12, 2)}),
        "object": npz(tmp_path, {"a": detections}),
    }
    streams = Precomputed(files, frames=4)[Clip("a")]
    assert streams["appearance"][:, 0].tolist() == [2, 8, 14, 20]
    assert streams["object"].tolist() == [[2, 3], [2, 3], [7, 7], [7, 7]]


def test_faults_of_captions_and_features_are_listed_together(corpus, make_corpus, tmp_path):
    bad = make_corpus(tmp_path, corpus.captions | {"clip3": ["..."]})
    arrays = bad.arrays | {"clip0": np.ones((4, 7)), "clip1": np.full((4, 12), np.nan)}
    del arrays["clip2"]
    np.savez(bad.archive, **arrays)
    with pytest.raises(DatasetError) as raised:
        bad.train(tmp_path / "run")
    assert str(raised.value).replace(f"{bad.archive}: ", "").splitlines() == [
        "clip3: has no caption",
        "clip1: its features are not all finite",
        "clip2: has no features",
        "clip0: its features have width 7, not 12",
    ]


def test_what_cannot_be_read_safely_is_refused(tmp_path):
    def refusal(path, clip=None):
        with pytest.raises(DatasetError) as raised:
            Precomputed({"motion": path}, 4)[clip or Clip("vid2")]
        return str(raised.value)

    np.save(tmp_path / "dict.npy", by_name())
    np.save(tmp_path / "bare.npy", ROWS)
    (tmp_path / "empty.npz").touch()
    assert "never loaded" in refusal(tmp_path / "dict.npy")
    assert "list them, one a line, in bare.txt" in refusal(tmp_path / "bare.npy")
    assert "has 3 rows" in refusal(stack(tmp_path, NAMES[:2]))
    assert "No such file" in refusal(tmp_path / "gone.h5")
    assert "empty.npz" in refusal(tmp_path / "empty.npz")
    assert "a part of a video" in refusal(stack(tmp_path), Clip("vid2#t=1,2", start=1, end=2))
    with pytest.raises(UsageError, match="expected appearance"):
        feature_files(["apearance=f.h5"])


def test_features_are_never_held_together(tmp_path):
    path = hdf5(tmp_path, {str(at): np.ones((28, 1024), "f4") for at in range(100)})
    tracemalloc.start()
    assert Precomputed({"motion": path}, 28).faults([Clip(str(at)) for at in range(100)], {}) == []
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 10
