"""The folders and files of musubi-tuner, finetrainers and LTX-Video-Trainer."""

import pytest

import clipsay
from clipsay.datasets import is_dataset, pair, read_dataset
from clipsay.errors import DatasetError

HOUSE, CITY = "a red house, under the sun", "A tall building at night."
VIDEOS = ["set/a.mp4", "set/my b.mp4"]
LISTED, SAID = "\r\n".join(VIDEOS), f"{HOUSE}\n{CITY}\n\n"


def rows(path, caption, **more):
    return [{caption: c, path: v, **more} for v, c in zip(VIDEOS, [HOUSE, CITY], strict=True)]


def table(header):
    return f'{header}\n{VIDEOS[0]},"{HOUSE}"\n{VIDEOS[1]},{CITY}\n'


LAYOUTS = {
    "sidecars": {"set/a.txt": HOUSE, "set/my b.txt": f"{CITY}\n"},
    "sidecars from Notepad": {
        "set/A.TXT": "\ufeffa red house,\r\nunder the sun\r\n\r\n",
        "set/my b.mp4.txt": f" {CITY}",
    },
    "sidecars before a table": {"set/a.txt": HOUSE, "set/my b.txt": CITY, "metadata.csv": "id\n1"},
    "musubi-tuner": {"metadata.jsonl": rows("video_path", "caption", control_path="c.mp4")},
    "finetrainers' two files": {"prompt.txt": SAID, "videos.txt": LISTED},
    "finetrainers' table": {"metadata.csv": table("file_name,caption")},
    "finetrainers' validation": {"dataset.json": {"data": rows("video_path", "caption")}},
    "a table in capitals": {"Metadata.CSV": table("file_name,text")},
    "prompts": {"metadata.csv": table("video,prompt")},
    "LTX": {"dataset.json": rows("media_path", "caption", reference_path="r.mp4")},
    "LTX's two files": {"dataset_captions.txt": SAID, "dataset_paths.txt": LISTED},
}


@pytest.fixture
def folder(write, tmp_path):
    def make(files, videos=VIDEOS):
        for name, content in (dict.fromkeys(videos, "") | files).items():
            write(content, f"my [clips]/{name}")
        return tmp_path / "my [clips]"

    return make


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_clips(folder, capsys, layout):
    root = folder(LAYOUTS[layout])
    expected = [(v, (c,), root / v) for v, c in zip(VIDEOS, [HOUSE, CITY], strict=True)]
    paths = [root] if "sidecars" in layout else [root, root / next(iter(LAYOUTS[layout]))]
    for path in paths:
        assert [(clip.id, clip.captions, clip.video) for clip in read_dataset(path)] == expected
    assert not is_dataset(root)
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("sidecar", [{}, {"b.txt": "\n"}])
def test_a_reference_without_a_caption_is_not_blamed_on_the_predictions(folder, sidecar):
    root, said = folder({"a.txt": HOUSE} | sidecar, ["a.mp4", "b.mp4"]), {"a": HOUSE, "b": CITY}
    with pytest.raises(DatasetError) as raised:
        clipsay.evaluate(said, root, metrics="rouge")
    assert str(raised.value).startswith(f"{root}: 1 clip with no reference caption ('b.mp4')")
    assert clipsay.evaluate(said, root, metrics="rouge", subset=True).rouge_l == 100


def test_what_is_amiss_in_a_folder_is_counted(folder, capsys):
    texts = {"a.txt": HOUSE, "b.txt": " \n", "x.txt": "?", "old/y.txt": "?", "._a.txt": "\0"}
    root = folder(texts | {"#recycle/z.txt": "deleted"}, ["a.mp4", "b.mp4", "c.mp4"])
    assert [clip.captions for clip in read_dataset(root)] == [(HOUSE,), ("",), ()]
    assert capsys.readouterr().err.replace(f"clipsay: {root}: ", "").splitlines() == [
        "1 sidecar with no text ('b.txt')",
        "2 sidecars with no video ('old/y.txt', 'x.txt')",
        "1 video with no sidecar ('c.mp4')",
    ]


def test_no_video_takes_the_sidecar_of_another(folder):
    texts = {"take.1.txt": "one", "take.txt": "bare", "caf\xe9.txt": "accent", "b/take.txt": "deep"}
    videos = ["b/take.mov", "cafe\u0301.mp4", "take.1.mp4", "take.2.mp4", "take.mp4"]
    said = [clip.captions for clip in read_dataset(folder(texts, videos))]
    assert said == [("deep",), ("accent",), ("one",), (), ("bare",)]


def test_sidecars_saved_away_from_their_videos(folder, write, tmp_path):
    root = folder({"cats/1.txt": "a cat", "dogs/1.txt": "a dog"}, [])
    videos = [write("", f"raw/{kind}/1.mp4") for kind in ("cats", "dogs")]
    assert [clip.video for clip in read_dataset(root, videos=tmp_path / "raw")] == videos
    references = read_dataset(write("raw/dogs/1.mp4\ta dog\nraw/cats/1.mp4\ta cat"))
    pairs = pair(read_dataset(root), references)
    assert [a.captions + b.captions for a, b in pairs] == [("a dog",) * 2, ("a cat",) * 2]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"notes.txt": "hello"}, r"clips\]: holds no captions; expected NAME\.txt"),
        ({"prompt.txt": HOUSE, "videos.txt": LISTED}, "prompt.txt: 1 captions for the 2 videos"),
    ],
)
def test_a_folder_that_is_no_dataset(folder, files, message):
    with pytest.raises(DatasetError, match=message):
        read_dataset(folder(files))


def test_captions_that_name_their_clips_ignore_a_list_beside_them(folder):
    root = folder({"captions.txt": "y a cat\nx a dog\n", "videos.txt": "x.mp4\ny.mp4\n"}, [])
    clips = read_dataset(root / "captions.txt")
    assert [(clip.id, *clip.captions) for clip in clips] == [("y", "a cat"), ("x", "a dog")]


def test_a_question_to_a_model_is_no_caption(read):
    assert read("video,prompt,text\na.mp4,Describe it,a dog")[0].captions == ("a dog",)
    assert read("video,prompt,response\na.mp4,Describe it,a dog")[0].captions == ()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("video,start,end,Notes\na.mp4,0,4,dog", "columns are 'video', 'start', 'end', 'Notes'"),
        ([{"id": 1, "label": "dog"}], "columns are 'id', 'label'"),
        ("a.mp4\nb.mp4", "lists clips, but holds no captions"),
    ],
)
def test_a_table_without_captions_says_what_it_has(read, content, message):
    assert read(content)[0].captions == ()
    with pytest.raises(DatasetError, match=rf"data\.txt: .*{message}"):
        read(content, captioned=True)


def test_paths_may_start_at_the_working_folder(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    video = write("", "clips/a.mp4")
    (clip,) = read_dataset(write("video,caption\nclips/a.mp4,a dog", "clips/out.csv"))
    assert clip.video.samefile(video)
