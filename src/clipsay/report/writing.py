"""From the paths that a user names to one HTML file."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from clipsay.datasets import is_dataset, read_dataset
from clipsay.datasets.messages import first_few
from clipsay.errors import DatasetError, UsageError
from clipsay.inputs import Paths, StrPath, as_paths
from clipsay.metrics.suite import LABELS
from clipsay.report.captions import Row, lined_up, read_system
from clipsay.report.pages import render
from clipsay.report.runs import Run, find_runs
from clipsay.report.scoring import Scoring, score
from clipsay.report.sections import captions_section, training_section
from clipsay.storage import atomic, writing

_EXPECTED = (
    "expected a run's folder from `clipsay train`, with an epoch done, "
    "or a file of captions, as from `clipsay caption --output FILE.jsonl`"
)
_OURS = b'<meta name="generator" content="clipsay '


def write_report(
    paths: Paths,
    output: StrPath,
    *,
    references: StrPath | None = None,
    split: str | None = None,
    ids: Path | None = None,
    videos: Path | None = None,
    features: Mapping[str, Path] | None = None,
    metrics: str | None = None,
    vectors: Path | None = None,
) -> None:
    """Each path is a file of captions, a run's folder, or a folder of runs.

    `references` is a dataset, which scores the captions and gives the runs' models clips to
    describe; `split` and `ids` choose among its clips. The rest are as in `evaluate` and `train`.
    """
    _refuse_to_overwrite(output := Path(output))
    files, runs = _sort(as_paths(paths))
    clips = []
    if references is not None:
        clips = read_dataset(Path(references), split=split, ids=ids, videos=videos)
    elif split or ids or features or metrics or vectors:
        raise UsageError("--split, --ids, --features, --metrics and --vectors need --references")
    if runs and not split and len(splits := sorted({c.split for c in clips if c.split})) > 1:
        raise UsageError(f"{references}: has the splits {first_few(splits)}; choose with --split")
    captions = None
    if files:
        rows = lined_up(list(map(_read_system, files, range(len(files)))), videos)
        scoring = score(rows, len(files), clips, metrics, vectors) if clips else Scoring()
        captions = captions_section(files, rows, scoring)
    training = training_section(runs, clips, features or {}) if runs else None
    scripts = ["cards.js", "report.js"] if files else []
    sections = {"captions": captions, "training": training}
    page = render("report.html", scripts, title=output.stem, labels=LABELS, **sections)
    with atomic(output) as draft:
        draft.write_bytes(page.encode(errors="replace"))


def _refuse_to_overwrite(output: Path) -> None:
    if output.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{output}: a report's name must end in .html")
    with writing(output), suppress(FileNotFoundError), output.open("rb") as file:
        if (head := file.read(512)) and _OURS not in head:
            raise UsageError(f"{output}: is not a clipsay report; choose another --output")


def _sort(paths: Sequence[Path]) -> tuple[list[Path], list[Run]]:
    files, runs = [], []
    for path in dict.fromkeys(paths):
        if not os.path.exists(path):  # noqa: PTH110
            raise DatasetError(f"{path}: does not exist; {_EXPECTED}")
        if is_dataset(path):
            files.append(path)
        elif path.is_dir() and (found := find_runs(path)):
            runs += found
        else:
            raise DatasetError(f"{path}: {_EXPECTED}")
    if not paths:
        raise UsageError(f"no paths: {_EXPECTED}")
    return files, runs


def _read_system(file: Path, system: int) -> list[Row]:
    try:
        return read_system(file, system)
    except DatasetError as error:
        raise DatasetError(f"{error}; {_EXPECTED}") from error
