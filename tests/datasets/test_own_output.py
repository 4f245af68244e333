"""What clipsay writes, given back to it."""

import shutil
from pathlib import Path

import pytest
from footage import SENTENCES

import clipsay
from clipsay.datasets import read_dataset
from clipsay.errors import DatasetError

DOG = "A sign says: dog, video, and text."
SHOT = "[00:00:02.000 --> 00:01:05.500]"


@pytest.mark.parametrize(
    ("line", "name", "span"),
    [
        (f"My dog.mp4: {DOG}", "My dog.mp4", (None, None)),
        (f"[2020] Rome: day 1.MOV: {DOG}", "[2020] Rome: day 1.MOV", (None, None)),
        (f"My dog.mp4: {SHOT} {DOG}", "My dog.mp4#t=2,65.5", (2, 65.5)),
        (f"My dog.mp4#t=2,5: {DOG}", "My dog.mp4#t=2,5", (2, 5)),
        (f"9.41\\u202fAM.mov: {DOG}", "9.41\u202fAM.mov", (None, None)),
        (f"caf\\udce9.mov: {DOG}", "caf\udce9.mov", (None, None)),  # In Latin-1.
        (f"vid1: {DOG}", "vid1", (None, None)),
    ],
)
def test_plain_text_is_read_back(read, tmp_path, line, name, span):
    first, second = read(f"{line}\nb.mp4: A cat.\n")
    assert (first.id, first.captions, (first.start, first.end)) == (name, (DOG,), span)
    assert (second.video, second.captions) == (tmp_path / "b.mp4", ("A cat.",))


def test_a_space_in_a_video_name_does_not_end_it(read):
    clips = read("My dog.mp4 a dog\nb.mp4 a cat\n")
    assert [(clip.id, *clip.captions) for clip in clips] == [
        ("My dog.mp4", "a dog"),
        ("b.mp4", "a cat"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "A dog runs on the grass.\n",
        "Two men play chess.\n",
        f"{SHOT} A dog runs.\n",
        "My clip: A dog runs.\n",
        "Converting the model.\nMy dog.mp4: A dog runs.\n",
        "a.mp4: A dog runs.\nclipsay: b.mp4: is empty\n",
        "1\n00:00:00,000 --> 00:00:02,000\nA dog runs.\n",
        "WEBVTT\n\n00:00:00.000 --> 00:00:02.000\nA dog runs.\n",
        "a.mp4: A [dog?] runs.  (support 0.31)\n  dog   0.31  at 1.0 s  doubtful\n",
        f"a.mp4: person  0.97  {SHOT}\n",
        f" 12.3  a.mp4: {SHOT} A dog runs.\n",
    ],
)
def test_text_that_cannot_be_read_rightly_is_refused(read, text):
    with pytest.raises(DatasetError, match="--format jsonl"):
        read(text)


def test_a_spreadsheet_keeps_its_text_and_its_failures(read):
    header = "\ufeffvideo,start,end,caption,support,error\r\n"
    formula, quoted, failed = read(
        f"{header}'=1+1.mp4,0,2,'@home,0.9,\r\nb.mp4,0,2,'Tis a dog,0.9,\r\nc.mp4,,,,,is empty\r\n"
    )
    assert (formula.video.name, formula.captions) == ("=1+1.mp4", ("@home",))
    assert quoted.captions == ("'Tis a dog",)
    assert (failed.captions, failed.error) == ((), "is empty")


def test_an_escaped_space_is_not_taken_for_a_windows_folder(read, tmp_path):
    clips = read("video,caption\n9.41\\u202fAM.mov,a dog\nfilms\\x01\\x264.mp4,a cat\n")
    assert [clip.video for clip in clips] == [
        tmp_path / "9.41\u202fAM.mov",
        tmp_path / "films/x01/x264.mp4",
    ]


@pytest.mark.parametrize(
    "output", ["out.jsonl", "out.json", "out.csv", "out.txt", "clips/out.csv", "sidecars/"]
)
def test_what_caption_saves_is_a_dataset(toy_model, toy_dataset, tmp_path, monkeypatch, output):
    monkeypatch.chdir(tmp_path)
    Path("clips").mkdir()
    names = ["clips/My dog, 9.41\u202fAM.mp4", "clips/=1+1.mp4"]
    truth = dict(zip(names, SENTENCES, strict=False))
    for number, name in enumerate(names):
        shutil.copy(toy_dataset.with_name(f"clip{number}.mp4"), name)
    Path("clips/empty.mp4").touch()
    is_folder = output.endswith("/")
    model = clipsay.load_model(toy_model)
    clipsay.write_captions(model, "clips", output, format="text" if is_folder else None)

    clips = read_dataset(Path(output), videos=Path("clips") if is_folder else None)
    assert {str(clip.video): clip.captions[0] for clip in clips if clip.captions} == truth
    assert clipsay.evaluate(output, truth, metrics="rouge", subset=True).rouge_l == 100
