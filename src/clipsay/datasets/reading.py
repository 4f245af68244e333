"""A file to clips."""

import json
from pathlib import Path

from clipsay.datasets.clip import Clip

SUFFIXES = frozenset({".csv", ".json", ".jsonl", ".ndjson", ".tsv", ".txt"})


def is_dataset(path: Path) -> bool:
    """Whether a path names a dataset file rather than a video or a folder."""
    return path.suffix.lower() in SUFFIXES and not path.is_dir()


def read_dataset(
    path: Path, *, split: str | None = None, ids: Path | None = None, videos: Path | None = None
) -> list[Clip]:
    """Reads references or predictions, in file order."""
    rows = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
    return [
        Clip(
            str(row.get("id", row.get("video"))),
            tuple(row.get("captions", [row["caption"]] if "caption" in row else [])),
            path.parent / row["video"] if "video" in row else None,
            row.get("start"),
            row.get("end"),
            row.get("category"),
        )
        for row in rows
    ]
