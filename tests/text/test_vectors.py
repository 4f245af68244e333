import gzip

import numpy as np
import pytest

from clipsay.errors import ModelError
from clipsay.text.vectors import embed, word_vectors

FILE = "3 2\ncat 3 4 \ncafé 0 2 \ndog 1 0 \n"


def test_a_paraphrase_is_nearer_than_another_topic():
    text, paraphrase, other = embed(["A child is asleep", "The kid sleeps", "Tax rates rose"])
    assert text @ text == pytest.approx(1)
    assert text @ paraphrase > 0.6 > 0.2 > text @ other


def test_a_vector_does_not_depend_on_the_other_texts():
    together = embed(["a dog", "a cat", "", "word " * 1000])
    np.testing.assert_allclose(together[1], embed(["a cat"])[0], atol=1e-6)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("words.vec", FILE.encode()),
        ("words.vec.gz", gzip.compress(FILE.encode())),
        ("from windows.vec", FILE.replace("\n", "\r\n").encode("utf-8-sig")),
        ("no header.txt", FILE.partition("\n")[2].encode("utf-8-sig")),
    ],
)
def test_fasttext_files(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    vectors = word_vectors(["cat", "café", "3", "wug"], tmp_path / name)
    assert {word: vector.tolist() for word, vector in vectors.items()} == {
        "cat": pytest.approx([0.6, 0.8]),
        "café": [0, 1],
        "3": [0, 0],
        "wug": [0, 0],
    }


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("absent.vec", None, "No such file"),
        ("model.bin", b"\xba\x16\x4f\x2f\x0c\0\0\0", "binary model"),
        ("empty.vec", b"", "no vector"),
        ("ragged.vec", b"cat 1 2\ndog 1\n", "line 2"),
        ("words.vec", b"cat 1 2\ndog and bone\n", "line 2"),
        ("nan.vec", b"cat nan 2\n", "line 1"),
        ("cut.vec.gz", gzip.compress(FILE.encode())[:-12], "ended"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(ModelError, match=f"{name}: .*{cause}"):
        word_vectors(["cat", "dog"], tmp_path / name)
