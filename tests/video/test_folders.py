import os

import pytest

from clipsay.errors import UsageError, VideoError
from clipsay.inputs import expand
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


def test_what_cameras_write_is_found_and_source_code_is_not(tmp_path):
    videos = ["GS01.360", "MOV001.MOD", "MOV002.TOD", "PXL.MP", "ch1.264", "ch1.dav", "pano.insv"]
    for name in videos:
        (tmp_path / name).write_bytes(b"\0\0\1\xba")
    for name in ("go.mod", "index.ts", "log.264"):
        (tmp_path / name).write_text("module example\n")
    assert found(tmp_path) == videos


def test_previews_and_recycle_bins_are_passed_over_and_counted(tmp_path, capsys):
    bins = ["@eaDir/a.mp4", "#recycle", "x/@Recycle", "$RECYCLE.BIN/S-1", ".@__thumb"]
    others = ["a.JPG", "b.jpg", "README", ".b.mp4", "._a.mp4", ".DS_Store"]
    make(tmp_path, "a.mp4", *(f"{folder}/film.mp4" for folder in bins), *others)
    assert [clip.video.name for clip in expand(tmp_path)] == ["a.mp4"]
    assert capsys.readouterr().err == (
        f"{tmp_path}: passed over 3 files that are not videos (2 .jpg, 1 with no extension), "
        "5 hidden or system folders, 1 hidden video\n"
    )
    assert found(tmp_path / "#recycle") == ["film.mp4"]


@pytest.mark.parametrize(
    ("exclude", "left"),
    [
        ("*.mov", "acd"),
        ("proxies", "abd"),
        ("proxies/", "abd"),
        ("**/proxies/**", "abd"),
        ("trip/2024/*", "ad"),
        ("./2024/**/*.mp4", "abd"),
        ("*trip*", "abc"),
        (["[1] Trip", "a.*"], "bc"),
    ],
)
def test_globs_leave_out_files_and_folders(tmp_path, exclude, left):
    make(root := tmp_path / "trip", "a.mp4", "2024/b.MOV", "2024/proxies/c.mp4", "[1] Trip/d.mp4")
    assert sorted(clip.video.stem for clip in expand(root, exclude=exclude)) == list(left)


def test_globs_also_choose_among_named_files_and_rows(tmp_path):
    (rows := tmp_path / "rows.csv").write_text("video\nproxies/a.mp4\nb.mp4\n")
    inputs = expand([rows, "proxies/c.mp4", "d.mp4"], exclude="proxies")
    assert [clip.video.stem for clip in inputs] == ["b", "d"]
    with pytest.raises(UsageError, match="--exclude leaves no video"):
        expand("d.mp4", exclude="*")


def test_a_folder_that_cannot_be_read_fails_with_the_cause(tmp_path, monkeypatch):
    def scandir(path, real=os.scandir):  # Permissions do not bind root, as whom CI may run.
        if path.name == "locked":
            raise PermissionError(13, "Permission denied")
        return real(path)

    make(tmp_path, "locked/a.mp4", "z.mp4")
    monkeypatch.setattr(os, "scandir", scandir)
    inside, clip, named = expand([tmp_path, tmp_path / "locked"])
    assert inside.error == named.error == f"{tmp_path / 'locked'}: permission denied"
    assert clip.video.name == "z.mp4"
