"""The layouts that are plain text: a table with a header, or a name and a caption on each line."""

import ast
import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from typing import Any

from clipsay.datasets.columns import NAME_ROLES, Record, columns_of, role_of
from clipsay.datasets.messages import first_few, quote
from clipsay.datasets.names import is_video_name
from clipsay.errors import DatasetError

_TITLE_LINES = 10
_SAMPLE_LINES = 1000
_NAME_COLUMNS = "'id', 'video_id' or 'video'"
_REMARK = re.compile(r"# |#+\Z|```")
_CAPTION_FIRST = re.compile(r"\S+ \S+ [^\t]+\t\S+")
_PRINTED_LIST = re.compile(r"""\[\s*(['"].*['"]\s*)?\]""", re.DOTALL)
# The apostrophe that keeps a spreadsheet from running a cell, as clipsay's own CSV files have it.
_ESCAPED_FORMULA = re.compile(r"\A'(?=\s*[-=+@])")
_ESCAPED_CHARACTER = re.compile(r"\\(?:x([\da-f]{2})|u([\da-f]{4}))")

Row = tuple[int, list[Any]]  # The line that it begins on, and its cells.


def table_records(text: str) -> Iterator[Record] | None:
    """The rows under a header, or None if the text has no header."""
    for number, line in enumerate(text.split("\n", _TITLE_LINES)[:_TITLE_LINES], 1):
        for delimiter in "\t,;|":
            header = [cell.strip(' "') for cell in line.split(delimiter)]
            if _is_header(header, number):
                while not header[-1]:
                    header.pop()
                rows = _fitted(_rows(text, delimiter, number), header, delimiter)
                return columns_of(tuple(header)).records("line", rows)
    return None


def line_records(text: str) -> Iterator[Record]:
    """Without a header: a name, a tab or a space, and a caption; or a list of video files."""
    lines = first_lines(text)
    rows = numbered_lines(text)
    if all(is_video_name(line) and "\t" not in line for line in lines):
        return (Record(f"line {number}", {"video": line}, ()) for number, line in rows)
    tabbed = "\t" in lines[0] or sum("\t" in line for line in lines) * 2 >= len(lines)
    _refuse_headless_table(lines, tabbed)
    if tabbed and '"' in text:
        return _by_name(_filled(_rows(text, "\t", 0)))
    if tabbed:
        return _by_name((number, line.split("\t", 1)) for number, line in rows)
    split = _after_video if all(len(_after_video(line)) == 2 for line in lines) else _after_word
    return _by_name((number, split(line)) for number, line in rows)


def _after_word(line: str) -> list[str]:
    return line.split(None, 1)


def _after_video(line: str) -> list[str]:
    """A file's name may hold spaces."""
    ends = (word.end() for word in re.finditer(r"\S+", line) if is_video_name(word[0]))
    return [line] if (end := next(ends, None)) is None else [line[:end], line[end:]]


def _refuse_headless_table(lines: list[str], tabbed: bool) -> None:
    if not tabbed and re.match(r"\S*[,;]", lines[-1]):
        table = "a CSV file"
    elif len(lines) > 1 and all(line.count("\t") > 1 for line in lines):
        table = "a table of more than two columns"
    elif all(_CAPTION_FIRST.fullmatch(line) for line in lines):
        table = "a table that has the captions first"
    else:
        return
    first = next(line for line in lines if re.search("[\t,;]", line))
    raise DatasetError(
        f"{table} needs a header, with 'caption' and {_NAME_COLUMNS}; it begins {quote(first)}"
    )


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that are neither blank nor comments, without their outer spaces."""
    lines = enumerate(map(str.strip, io.StringIO(text)), 1)
    return ((number, line) for number, line in lines if line and not _is_remark(line))


def first_lines(text: str) -> list[str]:
    """As much of a file without a header as decides its layout."""
    return [line for _, line in islice(numbered_lines(text), _SAMPLE_LINES)]


def unescaped(text: str) -> str:
    """clipsay writes a name's invisible characters, and bytes that are not UTF-8, as escapes."""

    def character(escape: re.Match[str]) -> str:
        meant = chr(int(escape[1] or escape[2], 16))
        is_ours = unicodedata.category(meant) in ("Zs", "Cf", "Cs") and not meant.isprintable()
        return meant if is_ours else escape[0]  # Else it may be a Windows folder, such as x264.

    return _ESCAPED_CHARACTER.sub(character, text)


def _is_remark(line: str) -> bool:
    return _REMARK.match(line) is not None and "\t" not in line


def _is_header(cells: list[str], line: int) -> bool:
    roles = {role_of(cell) for cell in cells if not cell.startswith("# ")} - {None}
    if roles & NAME_ROLES:
        return len(roles) > 1 or line == 1
    if "captions" in roles and line == 1 and len(cells) > 1:
        raise DatasetError(f"no column of {first_few(cells)} names the clip; use {_NAME_COLUMNS}")
    return False


def _rows(text: str, delimiter: str, header_line: int) -> Iterable[Row]:
    """The rows below a line. Tab-separated files are as often written raw as with CSV's quoting."""
    body = "".join(text.split("\n", header_line)[header_line:])
    if delimiter != "\t":
        return _quoted_rows(body, delimiter, header_line)
    try:
        rows = list(_quoted_rows(body, delimiter, header_line))
    except DatasetError:
        return enumerate((line.split("\t") for line in body.split("\n")), header_line + 1)
    _refuse_swallowed_rows(rows)
    return rows


def _quoted_rows(body: str, delimiter: str, header_line: int) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(body), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = header_line + 1
    try:
        for cells in reader:
            yield line, cells
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise DatasetError(f"line {line}: a quotation mark is out of place: {error}") from error


def _refuse_swallowed_rows(rows: list[Row]) -> None:
    for line, cells in rows:
        if any("\t" in cell and re.search(r"\n\S+\t", cell) for cell in cells):
            raise DatasetError(
                f"line {line}: a quotation mark opens a caption that runs over what look like "
                "rows; remove it, or use JSON Lines"
            )


def _filled(rows: Iterable[Row]) -> Iterator[Row]:
    for line, cells in rows:
        if (text := "\t".join(cells).strip()) and not _is_remark(text):
            yield line, cells


def _fitted(rows: Iterable[Row], header: list[str], delimiter: str) -> Iterator[Row]:
    """The rows that hold data, each with a value for every column."""
    columns, width = columns_of(tuple(header)), len(header)
    for line, cells in _filled(rows):
        if cells[:width] == header:  # Files joined end to end repeat it.
            continue
        if len(cells) > width and "".join(cells[width:]).strip():
            if delimiter != "\t" or width - 1 not in columns.captions:
                raise DatasetError(
                    f"line {line}: {len(cells)} cells under a header of {width}; "
                    f"put text that holds {delimiter!r} in double quotes"
                )
            cells[width - 1 :] = ["\t".join(cells[width - 1 :])]
        if len(cells) < width:
            _refuse_stray_text(line, cells)
            cells += [""] * (width - len(cells))
        if cells[0] == "Total" and not any(cells[column] for column in columns.captions):
            continue
        if "'" in (joined := "".join(cells)) or "\\" in joined:
            cells = [unescaped(_ESCAPED_FORMULA.sub("", cell)) for cell in cells]
        for column in columns.captions:
            if cells[column][:1] == "[" and _PRINTED_LIST.fullmatch(cells[column]):
                cells[column] = _printed_list(line, cells[column])
        yield line, cells


def _printed_list(line: int, cell: str) -> Any:
    """A list of captions in one cell, as pandas writes it."""
    try:
        # NumPy prints no commas, and Python would read its strings as one.
        if not re.search(r"""['"]\s+['"]""", cell):
            return ast.literal_eval(cell)
    except (SyntaxError, ValueError):
        pass
    raise DatasetError(f"line {line}: {quote(cell)} is not a list of captions between commas")


def _by_name(rows: Iterable[Row]) -> Iterator[Record]:
    for name, group in groupby(rows, key=lambda row: row[1][0]):
        run = list(group)
        line, cells = run[0]
        if role_of(name) in NAME_ROLES and role_of("".join(cells[1:])) == "captions":
            continue  # A header with a space between its two words.
        _refuse_stray_text(line, cells)
        yield Record(f"line {line}", {"id": name}, ["\t".join(cells[1:]) for _, cells in run])


def _refuse_stray_text(line: int, cells: list[str]) -> None:
    """A name alone is a clip with an empty caption, but words alone are part of a broken row."""
    if len(cells) == 1 and " " in (text := cells[0].strip()) and not is_video_name(text):
        raise DatasetError(
            f"line {line}: {quote(text)} is not a clip and a caption; "
            "put a caption that holds a line break in double quotes"
        )
