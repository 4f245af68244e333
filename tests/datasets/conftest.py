import json

import pytest

from clipsay.datasets import read_dataset


@pytest.fixture
def write(tmp_path):
    """Saves text as it is, or anything else as JSON."""

    def save(content, name="data.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        return path

    return save


@pytest.fixture
def read(write):
    return lambda content, **options: read_dataset(write(content), **options)


@pytest.fixture
def read_rows(write):
    """Reads dicts by way of JSON Lines."""

    def read_back(*rows, name="rows.jsonl", **options):
        return read_dataset(write("".join(f"{json.dumps(row)}\n" for row in rows), name), **options)

    return read_back
