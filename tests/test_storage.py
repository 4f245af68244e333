from clipsay.storage import atomic


def test_a_name_may_be_as_long_as_the_disk_allows(tmp_path):
    with atomic(target := tmp_path / f"{'犬' * 83}.srt") as draft:
        draft.write_text("whole")
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(target, "whole")]
