"""From the paths that a user names to one HTML file."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from clipsay.arguments import checked
from clipsay.datasets import Clip, is_dataset, read_dataset
from clipsay.datasets.messages import first_few
from clipsay.datasets.segments import segments_differ
from clipsay.errors import DatasetError, UsageError
from clipsay.inputs import Paths, StrPath, as_paths
from clipsay.metrics.evaluation import evaluate
from clipsay.metrics.suite import LABELS
from clipsay.report.captions import Row, lined_up, read_system
from clipsay.report.pages import render
from clipsay.report.runs import Run, find_runs
from clipsay.report.scoring import Scoring, score_by_clip, score_by_overlap
from clipsay.report.sections import Captions, Training, captions_section, training_section
from clipsay.storage import atomic, writing

_EXPECTED = (
    "expected a run's folder from `clipsay train`, with an epoch done, "
    "a file of captions, as from `clipsay caption --output FILE.jsonl`, "
    "or a folder of videos with NAME.txt beside each"
)
_OURS = b'<meta name="generator" content="clipsay '


@checked
def write_report(
    paths: Paths,
    output: StrPath,
    *,
    references: StrPath | None = None,
    val: StrPath | None = None,
    split: str | None = None,
    val_split: str | None = None,
    ids: Path | None = None,
    videos: Path | None = None,
    features: Mapping[str, Path] | None = None,
    metrics: str | None = None,
    corpus: Path | None = None,
    vectors: Path | None = None,
) -> None:
    """Each path is a file or folder of captions, a run's folder, or a folder of runs.

    `references` scores the captions, and `val` gives the runs' models clips to describe. Given
    alone, either does both. The rest are as in `evaluate` and `train`.
    """
    refuse_to_overwrite(output := Path(output))
    files, runs = _sort(as_paths(paths))
    if references and val and not (files and runs):
        raise UsageError("--references is for captions and --val for runs, so one is not needed")
    dataset = references or val
    if not dataset and any([split, val_split, ids, features, metrics, corpus, vectors]):
        options = "--split, --val-split, --ids, --features, --metrics, --corpus and --vectors"
        raise UsageError(f"{options} need --references or --val")

    clips = []
    if runs and (source := val or references):
        chosen = val_split or (None if references and val else split)
        clips = read_dataset(Path(source), split=chosen, ids=ids, videos=videos)
        if not chosen and len(splits := sorted({c.split for c in clips if c.split})) > 1:
            option = "--val-split" if files else "--split"
            raise UsageError(f"{source}: has the splits {first_few(splits)}; choose with {option}")
    captions = None
    if files:
        truth = _read_references(Path(dataset), split, ids, videos) if dataset else []
        systems = list(map(_read_system, files, range(len(files))))
        dense = any(segments_differ([r.clip for r in own], truth, subset=True) for own in systems)
        rows, scoring = lined_up(systems, truth, videos, dense), Scoring()
        scorer = partial(evaluate, metrics=metrics, corpus=corpus, vectors=vectors)
        if dense:
            scorer = partial(scorer, references=dataset, split=split, ids=ids, subset=True)
            scoring = score_by_overlap(files, scorer)
        elif truth:
            scoring = score_by_clip(rows, len(files), scorer)
        captions = captions_section(files, rows, scoring)
    training = training_section(runs, clips, features or {}) if runs else None
    write_page(output, output.stem, captions, training)


def write_page(
    output: Path, title: str, captions: Captions | None, training: Training | None = None
) -> None:
    scripts = ["cards.js", "filter.js", "report.js"] if captions else []
    sections = {"captions": captions, "training": training}
    page = render("report.html", scripts, title=title, labels=LABELS, **sections)
    with atomic(output) as draft:
        draft.write_bytes(page.encode(errors="replace"))


def refuse_to_overwrite(output: Path) -> None:
    if output.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{output}: a report's name must end in .html")
    with writing(output), suppress(FileNotFoundError), output.open("rb") as file:
        if (head := file.read(512)) and _OURS not in head:
            raise UsageError(f"{output}: is not a clipsay report; choose another --output")


def _sort(paths: Sequence[Path]) -> tuple[list[Path], list[Run]]:
    """Each once, however it was reached."""
    files: dict[str, Path] = {}
    runs: dict[str, Run] = {}
    for path in paths:
        if not os.path.exists(path):  # noqa: PTH110
            raise DatasetError(f"{path}: does not exist; {_EXPECTED}")
        if path.is_dir() and (found := find_runs(path)):
            for run in found:
                runs.setdefault(os.path.realpath(run.folder), run)
        elif path.is_dir() or is_dataset(path):
            files.setdefault(os.path.realpath(path), path)
        else:
            raise DatasetError(f"{path}: {_EXPECTED}")
    if not paths:
        raise UsageError(f"no paths: {_EXPECTED}")
    return list(files.values()), list(runs.values())


def _read_references(
    path: Path, split: str | None, ids: Path | None, videos: Path | None
) -> list[Clip]:
    clips = read_dataset(path, split=split, ids=ids, videos=videos, captioned=True)
    return [replace(clip, captions=tuple(filter(str.strip, clip.captions))) for clip in clips]


def _read_system(path: Path, system: int) -> list[Row]:
    try:
        return read_system(path, system)
    except DatasetError as error:
        cause = str(error).partition("; expected")[0] if path.is_dir() else error
        raise DatasetError(f"{cause}; {_EXPECTED}") from error
