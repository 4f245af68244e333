"""Rows of cells as a table in plain text, Markdown or LaTeX. A cell's text stays text."""

import re
from collections.abc import Callable, Sequence
from typing import Literal

Style = Literal["text", "markdown", "latex"]
Rows = Sequence[Sequence[str]]  # The header comes first. The first column holds labels.

_LATEX = {character: f"\\{character}" for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def render(tables: Sequence[Rows], remarks: Sequence[str], style: Style) -> str:
    """The tables, and below them the remarks; in LaTeX, these are comments."""
    table, remark = _STYLES[style]
    parts = ["\n".join(table([list(map(_one_line, row)) for row in rows])) for rows in tables]
    return "\n\n".join([*parts, "\n".join(map(remark, map(_one_line, remarks)))])


def _one_line(cell: str) -> str:
    return "".join(character if character.isprintable() else " " for character in cell)


def _aligned(rows: Rows) -> list[list[str]]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [[label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])] for label, *cells in rows]


def _text(rows: Rows) -> list[str]:
    return ["  ".join(row).rstrip() for row in _aligned(rows)]


def _markdown(rows: Rows) -> list[str]:
    header, *body = [[_markdown_text(cell).replace("|", r"\|") for cell in row] for row in rows]
    rule = [":--", *["--:"] * (len(header) - 1)]
    return [f"| {' | '.join(row)} |" for row in _aligned([header, rule, *body])]


def _markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&~$]", r"\\\g<0>", text)


def _latex(rows: Rows) -> list[str]:
    escaped = [list(map(_latex_text, row)) for row in rows]
    header, *body = (" & ".join(row) + r" \\" for row in _aligned(escaped))
    begin = r"\begin{tabular}{l" + "r" * (len(rows[0]) - 1) + "}"
    return [begin, r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}"]


def _latex_text(text: str) -> str:
    text = text.translate(str.maketrans(_LATEX))
    text = re.sub(r"(?<!\S)-(?=\d)", "$-$", text)  # A minus sign, where "-" would be a hyphen.
    return re.sub("-(?=-)", "-{}", text)  # Or two hyphens would make a dash.


_STYLES: dict[Style, tuple[Callable[[Rows], list[str]], Callable[[str], str]]] = {
    "text": (_text, str),
    "markdown": (_markdown, lambda remark: f"- {_markdown_text(remark)}"),
    "latex": (_latex, lambda remark: f"% {remark}"),
}
