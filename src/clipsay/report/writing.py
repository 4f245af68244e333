"""From the paths that a user names to one HTML file."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from clipsay.captioning.inputs import Paths, StrPath, as_paths
from clipsay.datasets import Clip, is_dataset, read_dataset
from clipsay.datasets.messages import first_few
from clipsay.errors import DatasetError, UsageError
from clipsay.progress import notice
from clipsay.report.captions import read_rows
from clipsay.report.figures import confidence_chart, learning_curves, study
from clipsay.report.gallery import gallery
from clipsay.report.pages import render
from clipsay.report.runs import Run, differences, find_runs
from clipsay.report.scoring import LABELS, Scoring, score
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
    captions = _captions(files, clips, videos, metrics, vectors) if files else None
    training = _training(runs, clips, features or {}) if runs else None
    scripts = ["cards.js", "report.js"] if files else []
    page = render("report.html", scripts, title=output.stem, captions=captions, training=training)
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


def _captions(
    files: Sequence[Path],
    references: Sequence[Clip],
    videos: Path | None,
    metrics: str | None,
    vectors: Path | None,
) -> dict[str, object]:
    try:
        rows = read_rows(files, videos)
    except DatasetError as error:
        about_a_file = str(error).startswith(tuple(f"{file}:" for file in files))
        raise DatasetError(f"{error}; {_EXPECTED}" if about_a_file else str(error)) from error
    scoring = Scoring([], {}, {})
    if references:
        try:
            scoring = score(rows, len(files), references, metrics, vectors)
        except DatasetError as error:
            raise DatasetError(f"--references: {error}") from error
    return {
        "systems": _short_names(files),
        "cards": list(map(asdict, gallery(rows, scoring))),
        "evaluations": scoring.evaluations,
        "labels": LABELS,
    }


def _training(
    runs: Sequence[Run], clips: Sequence[Clip], features: Mapping[str, Path]
) -> dict[str, object]:
    studies = {}
    if clips:
        each = (study(run, clips, features) for run in runs)
        studies = {place: found for place, found in enumerate(each) if found}
    else:
        notice("For the gates, confidence and attention too, give --val DATASET.")
    names = _short_names([run.folder for run in runs])
    return {
        "runs": runs,
        "names": names,
        "strategies": [f"{name} ({run.strategy})" for name, run in zip(names, runs, strict=True)],
        "differences": differences(runs),
        "curves": learning_curves(runs),
        "has_clips": bool(clips),
        "studies": studies,
        "confidence": confidence_chart(studies),
    }


def _short_names(paths: Sequence[Path]) -> list[str]:
    """As few of each path's last parts as tell them all apart."""
    parts = [Path(os.path.abspath(path)).parts for path in paths]  # noqa: PTH100
    depth = 1
    while len({each[-depth:] for each in parts}) < len(set(parts)):
        depth += 1
    return [Path(*each[-depth:]).as_posix() for each in parts]
