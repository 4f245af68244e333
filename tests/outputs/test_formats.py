"""Each format, as the program that it is for reads it."""

import csv
import io
import json
import shutil
import subprocess

import av
import pytest
from footage import CAR, FROG, show

import clipsay
from clipsay.datasets import read_dataset
from clipsay.outputs.formats import FORMATS, format_named

THEIR_SIDECAR = """<?xml version="1.0" encoding="UTF-8"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
 <rdf:Description rdf:about="" xmlns:xap="http://ns.adobe.com/xap/1.0/" xmlns:own="urn:example:own/"
   xap:Rating="4" own:Note="two&#xA;lines &amp; é">
  <own:History><rdf:Seq><rdf:li own:step="crop"/></rdf:Seq></own:History>
 </rdf:Description>
 <rdf:Description rdf:about="" xmlns:d="http://purl.org/dc/elements/1.1/"
   xmlns:lr="http://ns.adobe.com/lightroom/1.0/">
  <d:description><rdf:Alt>
   <rdf:li xml:lang="x-default">Gran's first drive</rdf:li><rdf:li xml:lang="de">Omas Fahrt</rdf:li>
  </rdf:Alt></d:description>
  <d:subject><rdf:Bag><rdf:li>Gran</rdf:li><rdf:li>Car</rdf:li></rdf:Bag></d:subject>
  <lr:hierarchicalSubject><rdf:Bag><rdf:li>People|Gran</rdf:li></rdf:Bag></lr:hierarchicalSubject>
 </rdf:Description>
</rdf:RDF></x:xmpmeta>
"""


def exiftool(path, *arguments):
    """Immich reads and writes sidecars with it."""
    return subprocess.check_output(["exiftool", "-q", *arguments, path], text=True)


def tags_in(path):
    [tags] = json.loads(exiftool(path, "-json", "-G1", "-struct", "-XMP:all", "-Warning", "-Error"))
    return {name: value for name, value in tags.items() if "clipsay" not in name}


def rows_of(path):
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    return list(csv.DictReader(io.StringIO(path.read_text("utf-8-sig"))))


def dated(source, target, **metadata):
    options = {"movflags": "use_metadata_tags"}
    with av.open(source) as old, av.open(target, "w", container_options=options) as new:
        new.metadata.update(metadata)
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in old.demux():
            if packet.size:
                packet.stream = stream
                new.mux(packet)


def test_an_archivists_whole_job(command, toy_model, originals, tmp_path):
    """A NAS share, to a spreadsheet and to sidecars for a photo library."""
    (previews := tmp_path / "@eaDir" / "c.mp4").mkdir(parents=True)
    shutil.copy(originals / "c.mp4", previews / "SYNOPHOTO_FILM_M.mp4")
    dated(originals / "a.mp4", tmp_path / "=1+1.mp4", creation_time="2019-07-04T10:20:30Z")
    shutil.copy(originals / "c.mp4", tmp_path / "été, 犬.insv")
    (tmp_path / "broken.mov").touch()
    arguments = "caption", ".", "--model", toy_model
    command(*arguments, "-o", "list.csv", cwd=tmp_path, status=1)
    columns = "video", "caption", "length", "recorded", "timezone", "error"
    assert [tuple(map(row.get, columns)) for row in rows_of(tmp_path / "list.csv")] == [
        ("'=1+1.mp4", CAR, "2.0", "2019-07-04 10:20:30", "UTC", ""),
        ("broken.mov", "", "", "", "", "broken.mov: the file is empty"),
        ("été, 犬.insv", FROG, "2.0", "", "", ""),
    ]
    command(*arguments, "--format", "xmp", "-o", ".", cwd=tmp_path, status=1)
    assert sorted(path.name for path in tmp_path.rglob("*.xmp")) == [
        "=1+1.mp4.xmp",
        "été, 犬.insv.xmp",
    ]
    assert tags_in(sidecar := tmp_path / "été, 犬.insv.xmp") == {
        "SourceFile": str(sidecar),
        "XMP-dc:Description": FROG,
        "XMP-dc:Subject": ["frog", "jumping", "grass"],
        "XMP-digiKam:TagsList": ["frog", "jumping", "grass"],
    }


@pytest.mark.parametrize(
    ("name", "metadata", "expected"),
    [
        ("a.mkv", {"creation_time": "2020-01-02T03:04:05Z"}, ("2020-01-02 03:04:05", "UTC")),
        ("a.mkv", {"DATE_RECORDED": "2020:01:02 03:04:05"}, ("2020-01-02 03:04:05", "")),
        ("a.mkv", {"creation_time": "1970-01-01T00:00:07Z", "date": "2020-13-45 1"}, ("", "")),
        (
            "a.mov",
            {
                "creation_time": "2024-12-25T00:00:00Z",
                "com.apple.quicktime.creationdate": "2020-01-02T23:04:05-0800",
            },
            ("2020-01-02 23:04:05", "UTC-08:00"),
        ),
    ],
)
def test_the_date_is_that_of_the_recording(model, originals, tmp_path, name, metadata, expected):
    dated(originals / "a.mp4", tmp_path / name, **metadata)
    clipsay.write_captions(model, tmp_path / name, tmp_path / "a.csv", start=0.5, end=1)
    [row] = rows_of(tmp_path / "a.csv")
    assert (row["recorded"], row["timezone"], row["length"]) == (*expected, "2.0")


def test_printed_csv_is_utf8_in_any_locale(command, toy_model, originals):
    arguments = "caption", "d é.MOV", "--model", toy_model, "--format", "csv"
    windows = {"PYTHONIOENCODING": "cp1252"}
    printed = command(*arguments, cwd=originals / "trip", env=windows, encoding="utf-8").stdout
    assert [line.split(",")[0] for line in printed.splitlines()] == ["\ufeffvideo", "d é.MOV"]


@pytest.mark.parametrize("prefix", ["=1+1", " +1", "-", "@SUM(A1)"])
def test_a_caption_cannot_run_as_a_formula(model, archive, prefix):
    clipsay.write_captions(model, archive / "a.mp4", archive / "a.csv", prefix=prefix)
    assert rows_of(archive / "a.csv")[0]["caption"] == f"'{prefix}{CAR}"


@pytest.mark.parametrize("output", ["o.json", "o.jsonl", "o.csv", "o.txt"])
def test_our_files_read_back_as_datasets(model, archive, output):
    video = (archive / "a.mp4").rename(archive / "Rec, at 9\N{NARROW NO-BREAK SPACE}AM.mp4")
    clipsay.write_captions(model, archive, archive / output)
    clips = read_dataset(archive / output)
    assert [(clip.video, *clip.captions) for clip in clips][:2] == [
        (video, CAR),
        (archive / "c.mp4", FROG),
    ]


def test_json_is_one_list_of_the_json_lines_records(model, archive, tmp_path, capsys, monkeypatch):
    def watched(inputs, **options):
        for results in clipsay.Model.caption_each(model, inputs, **options):
            yield results
            lengths.append(len(json.loads(output.read_text())))

    (archive / "b.mp4").touch()
    clipsay.write_captions(model, archive, format="jsonl")
    records = [*map(json.loads, capsys.readouterr().out.splitlines())]
    clipsay.write_captions(model, archive, format="json")
    assert json.loads(capsys.readouterr().out) == records
    monkeypatch.setattr(model, "caption_each", watched)
    output, lengths = tmp_path / "OUT.JSON", []
    clipsay.write_captions(model, archive, output)
    assert json.loads(output.read_text()) == records
    assert lengths == [1, 2, 3, 4]


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_resumes_to_what_one_run_writes(model, archive, tmp_path, name):
    def run(folder, **options):
        kinds = format_named(name)
        output = f"{folder}/" if kinds.sidecar else folder / f"out{kinds.suffixes[0]}"
        assert not clipsay.write_captions(model, archive, output, format=name, **options)
        return {path.name: path.read_bytes() for path in folder.rglob("[!.]*.*")}

    whole = run(tmp_path / "whole")
    assert run(tmp_path / "parts", exclude="c.mp4") != whole
    assert run(tmp_path / "parts") == whole
    assert model.asked == ["c.mp4"]


def test_text_sidecars_hold_the_caption_alone(model, archive, tmp_path):
    show(archive / "long.mp4", CAR, CAR, CAR, FROG, each=16, fps=1)
    clipsay.write_captions(model, archive, tmp_path / "new", format="text", prefix="ohwx, ")
    assert (tmp_path / "new" / "a.txt").read_text() == f"ohwx, {CAR}\n"
    assert len((tmp_path / "new" / "long.txt").read_text().splitlines()) == 1
    assert (tmp_path / "new" / "trip" / "d é.txt").exists()
    (archive / "a.txt").write_text("My own caption.")
    [failure] = clipsay.write_captions(model, archive, archive, format="text")
    assert failure.error.startswith(f"{archive / 'a.txt'}: left alone")
    assert [clip.captions for clip in read_dataset(archive)][:2] == [("My own caption.",), (FROG,)]


@pytest.mark.parametrize(("name", "encoding"), [("a.mp4.xmp", "UTF-8"), ("a.xmp", "UTF-16")])
def test_an_existing_sidecar_keeps_all_that_it_holds(model, archive, name, encoding):
    (archive / name).write_text(THEIR_SIDECAR.replace("UTF-8", encoding), encoding)
    before = tags_in(archive / name)
    assert before["XMP-own:Note"] == "two\nlines & é"
    for prefix in ("Old: ", "<&> "):
        clipsay.write_captions(model, archive / "a.mp4", archive, format="xmp", prefix=prefix)
    assert tags_in(archive / "a.mp4.xmp") == before | {
        "SourceFile": str(archive / "a.mp4.xmp"),
        "XMP-dc:Description": f"Gran's first drive\n\n<&> {CAR}",
        "XMP-dc:Subject": ["Gran", "Car", "driving", "road"],
        "XMP-lr:HierarchicalSubject": ["People|Gran", "driving", "road"],
        "XMP-digiKam:TagsList": ["People/Gran", "driving", "road"],
    }


def test_a_later_run_replaces_only_what_clipsay_put_there(model, archive):
    def run():
        assert not clipsay.write_captions(model, archive / "a.mp4", sidecar)
        tags = tags_in(sidecar)
        return tags["XMP-dc:Description"], tags["XMP-digiKam:TagsList"], tags.get("XMP-xmp:Rating")

    sidecar = archive / "a.mp4.xmp"
    run()
    exiftool(sidecar, "-Rating=5", "-TagsList-=road", "-TagsList+=Trips/Rome")
    assert run() == (CAR, ["car", "driving", "Trips/Rome"], 5)
    shutil.copy(archive / "c.mp4", archive / "a.mp4")
    assert run() == (FROG, ["Trips/Rome", "frog", "jumping", "grass"], 5)
    exiftool(sidecar, "-Description=A toad.")
    assert run()[0] == "A toad."


@pytest.mark.parametrize(
    "text", ["Notes", "<html/>", THEIR_SIDECAR[:300], '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>']
)
def test_a_sidecar_that_is_not_xmp_is_left_alone(model, archive, text):
    (sidecar := archive / "a.mp4.xmp").write_text(text)
    [failure] = clipsay.write_captions(model, archive, archive, format="xmp")
    assert failure.error.startswith(f"{sidecar}: left alone: it is not XMP")
    assert sidecar.read_text() == text
    assert (archive / "c.mp4.xmp").exists()


def test_a_doubtful_word_is_no_keyword(tmp_path):
    words = clipsay.Word("Dogs", 0.9, 0), clipsay.Word("chasing", 0.6, 0), clipsay.Word("cat", 0, 0)
    caption = clipsay.Caption("a.mp4", 0, 1, "Dogs are chasing a cat.", 0.4, words)
    text = "".join(format_named("xmp").sidecar.pieces([caption]))
    (tmp_path / "a.xmp").write_text(text, "utf-8")
    assert tags_in(tmp_path / "a.xmp")["XMP-dc:Subject"] == ["dog", "chasing"]
