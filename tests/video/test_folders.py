import pytest

from clipsay.errors import VideoError
from clipsay.video import find_videos


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def found(root):
    return [path.relative_to(root).as_posix() for path in find_videos(root)]


def test_videos_are_found_in_order_and_hidden_files_are_not(tmp_path):
    videos = ["a.MOV", "b/c.mkv/d.webm", "b/e.mp4", "f.Mp4"]
    make(tmp_path, *reversed(videos), "._a.MOV", ".trash/g.mp4", "b/.h.mp4", "notes.txt", "mp4")
    assert found(tmp_path) == videos


def test_links_are_followed_without_loops_or_repeats(tmp_path):
    make(tmp_path, "root/real/a.mp4", "elsewhere/b.mp4", "unrelated/c.mp4")
    root = tmp_path / "root"
    links = {"alias": "real", "real/up": "..", "top": "..", "self": "self", "far": "../elsewhere"}
    for name, target in {**links, "far/again": ".", "far2": "../elsewhere"}.items():
        (root / name).symlink_to(target)
    assert found(root) == ["far/b.mp4", "real/a.mp4"]


def test_a_missing_folder(tmp_path):
    with pytest.raises(VideoError, match="nowhere: no such file"):
        find_videos(tmp_path / "nowhere")
