import pytest

from clipsay.datasets import pair
from clipsay.errors import DatasetError

NUMBERS = [1, 1200, 1201, 1300, 1301, 1970]
SPLITS = "id,split\na,train\nb,validate\nc,Test\nd,train\n"


def ids(clips):
    return [clip.id for clip in clips]


@pytest.fixture
def mapping(write):
    return write("".join(f"tube{n}_0_5 vid{n}\n" for n in NUMBERS), "mapping.txt")


@pytest.mark.parametrize(("split", "chosen"), [("train", "ad"), ("val", "b"), ("test", "c")])
def test_a_split_that_the_file_names(read, split, chosen):
    assert ids(read(SPLITS, split=split)) == list(chosen)


def test_an_unknown_split_lists_the_known(read):
    with pytest.raises(DatasetError, match="it names 'train', 'validate', 'Test'"):
        read(SPLITS, split="tset")
    with pytest.raises(DatasetError, match="--ids"):
        read("vid1 a dog", split="train")


@pytest.mark.parametrize("listing", ["d\r\nb.avi\r\n", '["d", "b"]', "video_id,x\nd,1\nb,2\n"])
def test_a_file_of_ids(read, write, listing):
    assert ids(read(SPLITS, split=str(write(listing, "ids.txt")))) == ["b", "d"]


def test_a_listed_video_brings_all_its_segments(read, write):
    clips = read("video_id,start\na,0\nb,0\na,5\n", split=str(write("a", "ids.txt")))
    assert ids(clips) == ["a#t=0", "a#t=5"]


def test_listed_ids_must_each_name_one_video(read, write):
    with pytest.raises(DatasetError, match=r"ids\.txt: 2 ids of no clip .*'x', 'y'"):
        read(SPLITS, split=str(write("a\nx\ny", "ids.txt")))
    with pytest.raises(DatasetError, match="ambiguous stem"):
        read("cats/1.mp4\ndogs/1.mp4", split=str(write("1", "ids.txt")))


@pytest.mark.parametrize("name", ["vid{}", "tube{}_0_5.avi"])
def test_msvd_standard_splits_by_either_name(read, mapping, name):
    names = [name.format(number) for number in NUMBERS]
    text = "".join(f"{name} a dog\n" for name in [*names, "unmapped"])
    chosen = [ids(read(text, ids=mapping, split=split)) for split in ("train", "val", "test")]
    assert chosen == [names[:2], names[2:4], names[4:]]


def test_a_mapping_on_either_side_pairs_the_two_names(read, mapping):
    for first, second in [(mapping, None), (None, mapping), (mapping, mapping)]:
        predictions = read("vid1 one\nvid1200 two", ids=first)
        references = read("tube1200_0_5.avi two\ntube1_0_5.avi one", ids=second)
        pairs = pair(predictions, references)
        assert [a.captions + b.captions for a, b in pairs] == [("two", "two"), ("one", "one")]


@pytest.mark.parametrize(
    ("text", "message"), [("a vid1\nb vid1", "line 2: 'vid1' has another"), ("a b c", "two names")]
)
def test_a_bad_mapping(read, write, text, message):
    with pytest.raises(DatasetError, match=rf"map\.txt: .*{message}"):
        read(SPLITS, ids=write(text, "map.txt"))


def test_videos_are_found_by_any_name(read_rows, write, mapping, tmp_path):
    files = ["a.MP4", "deep/b.mkv", "tube1_0_5.avi", "take.1.mp4", "moved.mp4"]
    paths = [write("", f"films/{name}") for name in files]
    own = write("", "own.mp4")
    for decoy in ("a.srt", "take.2.mp4", ".trash/b.mkv", "own.mp4"):
        write("", f"films/{decoy}")
    (tmp_path / "films/deep/loop").symlink_to(tmp_path / "films")
    rows = [{"id": "a.avi"}, {"video_id": "b", "start": 1}, {"id": "vid1"}, {"id": "take.1"}]
    rows += [{"video": "old/moved.mp4"}, {"video": "own.mp4"}, {"id": "absent"}]
    clips = read_rows(*rows, ids=mapping, videos=tmp_path / "films")
    assert [clip.video for clip in clips] == [*paths, own, None]


def test_a_stem_of_two_videos_is_refused(read, write, tmp_path):
    write("", "films/cats/1.mp4")
    dog = write("", "films/dogs/1.mp4")
    assert read("dogs/1.mp4 a dog", videos=tmp_path / "films")[0].video == dog
    with pytest.raises(DatasetError, match=r"1 clip with an ambiguous stem \('1'\)"):
        read("1 a dog", videos=tmp_path / "films")
    with pytest.raises(DatasetError, match="not a folder"):
        read("1 a dog", videos=tmp_path / "absent")
