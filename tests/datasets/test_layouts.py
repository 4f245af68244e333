import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clipsay.datasets import Clip, is_dataset, read_dataset
from clipsay.errors import DatasetError

RUNS, PLAYS, SLEEPS = "a dog runs", "it plays, happily", "a cat sleeps"
EXPECTED = [("7", (RUNS, PLAYS)), ("3", (SLEEPS,))]
LONG = [(7, RUNS), (3, SLEEPS), (7, PLAYS)]
TABLE = f'id,caption\n7,{RUNS}\n3,{SLEEPS}\n7,"{PLAYS}"\n'
TABBED = "".join(f"{name}\t{caption}\n" for name, caption in LONG)
LINES = "".join(json.dumps({"id": name, "caption": caption}) + "\n" for name, caption in LONG)
LAYOUTS = {
    "json lines": LINES,
    "list of rows": [{"id": 7, "caption": [RUNS, PLAYS]}, {"id": 3.0, "caption": [SLEEPS]}],
    "coco results": [{"image_id": name, "caption": caption} for name, caption in LONG],
    "coco": {
        "images": [{"id": 7}, {"id": 3}],
        "annotations": [
            {"id": number, "image_id": name, "caption": caption}
            for number, (name, caption) in enumerate(reversed(LONG))
            if caption != PLAYS
        ]
        + [{"id": 9, "image_id": "7", "caption": PLAYS}],
    },
    "msr-vtt": {
        "videos": [{"video_id": "7", "id": 0}, {"video_id": "3", "id": 1}],
        "sentences": [{"video_id": str(name), "caption": caption} for name, caption in LONG],
    },
    "wrapped": {"version": "1", "result": [{"video_id": n, "caption": c} for n, c in LONG]},
    "by id": {"7": [RUNS, PLAYS], "3": SLEEPS},
    "rows by id": {
        "7": [{"image_id": 7, "caption": RUNS, "score": -1}, {"caption": PLAYS}],
        "3": {"captions": [SLEEPS]},
    },
    "vatex": [{"videoID": "7", "enCap": [RUNS, PLAYS]}, {"videoID": "3", "enCap": [SLEEPS]}],
    "name tab caption": TABBED,
    "name space caption": TABBED.replace("\t", " "),
    "spaced header": "video_id caption\n" + TABBED.replace("\t", " "),
    "csv": TABLE,
    "tsv": "VideoID\tDescription\n" + TABBED,
    "semicolons": "sep=;\nID;Caption;\n" + TABBED.replace("\t", ";") + ";;\n",
    "title": "Dog report,\n,\n# Exported today\n" + TABLE + "Total,\n",
    "fenced": f"```csv\n{TABLE}```\n",
    "joined files": TABLE.replace("3,", "id,caption\n3,"),
    "reordered": f'Caption , Notes, Video Id\n{RUNS}, x, 7\n{SLEEPS}, x, 3\n"{PLAYS}", x, 7',
    "row numbers": f'id,video_id,text\n1,7,{RUNS}\n2,3,{SLEEPS}\n3,7,"{PLAYS}"\n',
    "wide": f'id,caption_1,caption_2\n7,{RUNS},"{PLAYS}"\n3,{SLEEPS},\n',
    "pandas lists": f',id,captions\n0,7,"{[RUNS, PLAYS]}"\n1,3,{[SLEEPS]}\n',
}
SAVINGS = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "blank lines": lambda text: text.replace("\n", "\n  \n"),
    "no-break spaces": lambda text: text.replace("a dog", "a\xa0dog"),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_clips(write, layout, saving):
    content = LAYOUTS[layout]
    text = content if isinstance(content, str) else json.dumps(content, indent=1)
    clips = read_dataset(write(SAVINGS[saving](text), "my files (2)/no suffix"))
    assert [(clip.id, clip.captions) for clip in clips] == EXPECTED


def test_native_rows(read_rows, tmp_path):
    assert read_rows(
        {"video": "videos/a.mp4", "captions": [RUNS], "category": "Pets"},
        {"id": 1, "video": "videos\\b.mp4", "caption": "", "start": 2, "end": 5.5},
        {"video": "/films/c.mp4", "category": "pets", "words": [{"word": "dog"}]},
        {"video": "d.mp4", "error": "cut short"},
    ) == [
        Clip("videos/a.mp4", (RUNS,), tmp_path / "videos/a.mp4", category="Pets"),
        Clip("1", ("",), tmp_path / "videos/b.mp4", 2.0, 5.5),
        Clip("/films/c.mp4", (), Path("/films/c.mp4"), category="Pets"),
        Clip("d.mp4", (), tmp_path / "d.mp4", error="cut short"),
    ]


def test_one_row_is_not_taken_for_an_object_keyed_by_clip(read):
    assert read({"id": "a", "caption": RUNS}) == [Clip("a", (RUNS,))]


def test_spans_of_one_video_get_different_ids(read_rows):
    spans = [{"start": 0, "end": 10}, {"start": 2.5}, {}]
    for key in ("video", "id"):
        clips = read_rows(*({key: "a.mp4", **span} for span in spans))
        assert [clip.id for clip in clips] == ["a.mp4#t=0,10", "a.mp4#t=2.5", "a.mp4"]


def test_rows_stay_apart_on_request(read):
    clips = read(LINES, merge=False)
    assert [(clip.id, clip.captions) for clip in clips] == [(str(n), (c,)) for n, c in LONG]


def test_accents_in_either_spelling_are_one_clip(read):
    assert read("caf\xe9\tone\ncafe\u0301\ttwo") == [Clip("caf\xe9", ("one", "two"))]


def test_activitynet_segments_and_results(read):
    expected = [
        Clip("v_a#t=0,5.5", (RUNS,), None, 0, 5.5),
        Clip("v_a#t=6,9", (SLEEPS,), None, 6, 9),
    ]
    spans = [[0, 5.5], [9, 6]]
    video = {"duration": 9, "timestamps": spans, "sentences": [RUNS, f"  {SLEEPS}"]}
    assert read({"v_a": video}) == expected
    events = [{"sentence": s, "timestamp": t} for s, t in zip([RUNS, SLEEPS], spans, strict=True)]
    assert read({"version": "1", "results": {"v_a": events}, "external_data": {}}) == expected


def test_msr_vtt_times_are_not_spans_of_its_clips(read):
    video = {"id": 4, "video_id": "video4", "category": 13, "url": "u", "split": "validate"}
    video |= {"start time": 137.7, "end time": 149.4}
    sentences = [{"video_id": "video4", "caption": RUNS, "sen_id": 0}]
    clip = Clip("video4", (RUNS,), category="animals/pets", split="validate", aliases=("4",))
    assert read({"info": {}, "videos": [video], "sentences": sentences}) == [clip]
    assert read([video | {"caption": [RUNS]}]) == [clip]


def test_coco_captions_join_clips_that_have_two_ids(read):
    images, annotations = [{"id": 1, "video_id": "a"}], [{"image_id": 1, "caption": RUNS}]
    clips = read({"images": images, "annotations": annotations})
    assert clips == [Clip("a", (RUNS,), aliases=("1",))]


def test_msvd_corpus_is_its_english_and_names_clips_after_their_spans(read):
    header = "VideoID,Start,End,WorkerID,Source,AnnotationTime,Language,Description\r\r\n"
    french = "-a_b,5,15,1,clean,9,French,un chien court\r\r\n"
    english = f"-a_b,5.0,15.0,2,clean,9,English,{RUNS}\r\r\n-a_b,5,15,3,unverified,9,English,\r\r\n"
    assert read(header + french + english) == [Clip("-a_b_5_15", (RUNS,))]
    assert read(header + english.replace("5.0", "5")) == [Clip("-a_b_5_15", (RUNS,))]
    assert read(header + french) == [Clip("-a_b_5_15", ("un chien court",))]
    assert read(f"VideoID,Start,End,Description\na,5,15,{RUNS}") == [Clip("a_5_15", (RUNS,))]
    assert read(f"video_id,start,end,description\na,5,15,{RUNS}")[0].start == 5


@pytest.mark.parametrize("time", ["75.5", "75,5", "1:15.5", "00:01:15,500", "7.55e1"])
def test_times_as_people_type_them(read, time):
    assert read(f"video;Start (s)\na.mp4;{time}")[0].start == 75.5


def test_a_list_of_videos(read, tmp_path):
    for text in ("my dog.mp4\nb.MOV\n", "video\nmy dog.mp4\nb.MOV\n"):
        assert [clip.video for clip in read(text)] == [tmp_path / "my dog.mp4", tmp_path / "b.MOV"]


@pytest.mark.parametrize("header", ["", "id\tcaption\n"])
@pytest.mark.parametrize(
    ("written", "caption"),
    [
        ("", ""),
        ("a\tb ||| c\u2028d", "a\tb ||| c\u2028d"),
        ('"stop" says a sign', '"stop" says a sign'),
        ('"never closed', '"never closed'),
        ('"two\nlines ""here"""', 'two\nlines "here"'),
    ],
)
def test_an_awkward_caption_shifts_no_other(read, header, written, caption):
    clips = read(f"{header}1\t{written}\n2\t{RUNS}\n")
    assert clips == [Clip("1", (caption,)), Clip("2", (RUNS,))]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no clips"),
        ("id,caption\n", "holds no clips"),
        (LINES + '{"id": 4, "capt', "line 4, column 11: not valid JSON"),
        ("// exported\n" + LINES, "line 1, column 1: not valid JSON: remove the comment"),
        ('[{"id": 1},\n]', "not valid JSON: .*comma"),
        ("Dogs\nvideo,notes\na.mp4,dog", "needs a header.*it begins 'video,notes'"),
        pytest.param("[" * 100_000, "too deep", id="deep"),
        (LINES + "[1]", "line 4: expected a JSON object"),
        (LINES + '{"caption": "a"}', "line 4: names no clip"),
        ('{"a": "x", "b": "y", "a": "z"}', r"1 duplicate key .*\('a'\)"),
        ({"id": 1, "caption": 5}, "a caption must be text, not 5"),
        ({"id": [1], "caption": "a"}, "'id' must be text or a number"),
        ({"id": 1, "start": 5, "end": 2}, "ends at 2 s, before its start at 5 s"),
        ('{"id": 1, "start": NaN}', "nan is not a time"),
        ({"id": 1, "start": -1}, "-1 is not a time"),
        ({"id": 1, "start_frame": 30}, "'start_frame' is not in seconds"),
        ([{"id": 1, "video": "a"}, {"id": 1, "video": "b"}], "item 2: '1' has the video"),
        ({"a": {"timestamps": [[0, 1]], "sentences": []}}, "lists of one length"),
        ({"a": {"colour": "red"}}, "not a layout"),
        ({"train": [{"video_id": "a", "caption": "b"}]}, "caption of another clip"),
        ("id;start\na;1,234", "line 2: '1,234' is not a time"),
        ("id,prediction,reference\n1,a,b", "could be the captions"),
        ("number,caption\n1,a", "no column of 'number', 'caption' names the clip"),
        ("id,caption\n1,a\n2,it plays, happily", "line 3: 3 cells under a header of 2"),
        ('id,caption\n1,"a\n2,b\n', "line 2: a quotation mark"),
        ("id,caption\n1,a dog\nthat runs\n", "line 3: 'that runs' is not a clip and a caption"),
        ("id,caption\n#NAME?,a", "a spreadsheet has replaced"),
        ("id,captions\n1,['a' 'b']", "not a list of captions"),
        ('1\t"a dog\n2\ta 5 ft 3"\n', "line 1: a quotation mark opens a caption"),
        ("a.mp4,a dog\nb.mp4,a cat", "a CSV file needs a header"),
        ("a\t0\t5\ta dog\nb\t0\t5\ta cat", "more than two columns needs a header"),
        (f"{RUNS}\ta\n{SLEEPS}\tb", "captions first needs a header"),
    ],
)
def test_bad_input_gets_one_line_with_the_file_and_the_cause(read, content, message):
    with pytest.raises(DatasetError, match=rf"^\S*data\.txt: .*{message}.*\Z"):
        read(content)


def test_unreadable_files(tmp_path):
    (tmp_path / "wide.csv").write_text(TABLE, encoding="utf-16")
    with pytest.raises(DatasetError, match=r"wide\.csv: not UTF-8"):
        read_dataset(tmp_path / "wide.csv")
    with pytest.raises(DatasetError, match=r"absent\.csv: cannot read"):
        read_dataset(tmp_path / "absent.csv")


def test_is_dataset(tmp_path):
    (tmp_path / "folder.json").mkdir()
    names = ["a.jsonl", "a.CSV", "a.mp4", "a", "folder.json"]
    assert [name for name in names if is_dataset(tmp_path / name)] == ["a.jsonl", "a.CSV"]


def test_importing_loads_no_heavy_library():
    code = "import sys, clipsay.datasets; print({'av', 'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("generated") / "data"


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    st.lists(st.text("ab \xe9,;|\"'\\#{\n\u2028").map(str.strip), min_size=1, max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_a_csv_writer_saves_is_read_back(scratch, captions, delimiter, quoting):
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=delimiter, quoting=quoting)
    writer.writerows([("caption", "id"), *((text, at) for at, text in enumerate(captions))])
    scratch.write_bytes(buffer.getvalue().encode())
    assert read_dataset(scratch) == [Clip(str(at), (text,)) for at, text in enumerate(captions)]


ROW_KEYS = ["id", "video", "video_id", "caption", "start", "end", "timestamp", "category", "error"]
DOCUMENT_KEYS = ["timestamps", "sentences", "videos", "images", "annotations", "results", "a"]
KEYS = st.sampled_from(ROW_KEYS + DOCUMENT_KEYS)
JSON = st.recursive(
    st.sampled_from([None, True, 1, -2.5, 1e300, "", "a", "1:30"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=10,
)
TEXT = st.lists(KEYS | st.sampled_from([*'\t\n,;" 1#[', "a.mp4", "['"])).map("".join)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(JSON.map(json.dumps) | TEXT)
def test_any_file_gives_distinct_clips_or_a_message(scratch, text):
    scratch.write_text(text)
    try:
        ids = [clip.id for clip in read_dataset(scratch)]
    except DatasetError:
        return
    assert 0 < len(ids) == len(set(ids))
