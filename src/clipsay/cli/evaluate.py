"""`clipsay evaluate`: score captions against references."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import clipsay
from clipsay.errors import UsageError
from clipsay.progress import notice

_A_SCORE = re.compile(rb'"(?:bleu1|meteor|rouge_l|cider|coaha|faithfulness)": ')


def _file(purpose: str) -> Any:
    return typer.Option(metavar="FILE", help=purpose)


def evaluate(
    predictions: Annotated[
        Path, typer.Argument(help="A file or folder with one caption for each clip.")
    ],
    references: Annotated[Path, typer.Argument(help="What people wrote about those clips.")],
    metrics: Annotated[
        str | None,
        typer.Option(
            metavar="NAMES",
            help="Any of bleu, meteor, rouge, cider, coaha and faithfulness, with commas between. "
            "By default, all that are installed.",
        ),
    ] = None,
    against: Annotated[
        list[Path] | None, _file("Another system's predictions, for a paired test. May repeat.")
    ] = None,
    names: Annotated[
        list[str] | None,
        typer.Option(
            "--name", metavar="TEXT", help="Heads a system's column. Give one for each, in order."
        ),
    ] = None,
    per_clip: Annotated[Path | None, _file("Write each clip's scores as JSON Lines.")] = None,
    format: Annotated[
        Literal["text", "json", "markdown", "latex"], typer.Option(help="How to print.")
    ] = "text",
    split: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A split of the references, or a file of ids."),
    ] = None,
    ids: Annotated[Path | None, _file("Two columns that give each clip a second name.")] = None,
    subset: Annotated[
        bool, typer.Option("--subset", help="Score only the clips that both files have.")
    ] = False,
    corpus: Annotated[Path | None, _file("A dataset for CIDEr's document frequencies.")] = None,
    vectors: Annotated[Path | None, _file("fastText word vectors for COAHA.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="For the intervals and the test.")] = 0,
) -> None:
    """Score captions against references, with 95% intervals."""
    inputs = [predictions, references, *(against or ()), split, ids, corpus, vectors]
    if per_clip and any(_is_same_file(per_clip, Path(path)) for path in inputs if path):
        raise UsageError(f"{per_clip}: is an input, which --per-clip would overwrite")
    if per_clip and per_clip.is_file() and not _holds_scores(per_clip):
        raise UsageError(f"{per_clip}: left alone: it holds something other than clips' scores")
    result = clipsay.evaluate(
        predictions,
        references,
        metrics=metrics,
        against=against,
        names=names,
        split=split,
        ids=ids,
        subset=subset,
        corpus=corpus,
        vectors=vectors,
        seed=seed,
    )
    for note in result.notes:
        notice(note)
    print(json.dumps(result.as_dict()) if format == "json" else result.table(format), flush=True)
    if per_clip:
        _write_lines(per_clip, result.per_clip)


def _is_same_file(one: Path, other: Path) -> bool:
    return one.is_file() and other.is_file() and one.samefile(other)


def _holds_scores(path: Path) -> bool:
    with path.open("rb") as file:
        line = file.readline(4096)
    return not line or (line.startswith(b'{"id": ') and bool(_A_SCORE.search(line)))


def _write_lines(path: Path, records: Iterable[Mapping[str, Any]]) -> None:
    from clipsay.storage import atomic, writing

    text = "".join(f"{json.dumps(record)}\n" for record in records)
    with writing(path):
        if path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
            path.write_text(text, encoding="utf-8")
        else:
            with atomic(path.resolve()) as draft:
                draft.write_text(text, encoding="utf-8")
