"""CSV that a spreadsheet opens as it is."""

import csv
import io
from collections.abc import Iterable

from clipsay.outputs.formats import Context, Format, Lines
from clipsay.outputs.lines import printable
from clipsay.results import Caption, Failure

Cell = str | float | None

_COLUMNS = (
    *("video", "start", "end", "caption", "support"),
    *("length", "recorded", "timezone", "id", "warning", "error"),
)


def row(cells: Iterable[Cell]) -> str:
    """One line, in which no text can run as a formula."""
    csv.writer(line := io.StringIO(), lineterminator="").writerow(map(_inert, cells))
    return line.getvalue()


def _inert(cell: Cell) -> Cell:
    if not isinstance(cell, str):
        return cell and round(cell, 4)
    return "'" * cell.lstrip().startswith(("=", "+", "-", "@")) + printable(cell)


def _result_row(result: Caption | Failure, context: Context) -> str:
    cells = result.as_dict() | {"length": context.length}
    if when := context.recorded:  # Excel reads a date only without a "T" and a zone.
        cells |= {"recorded": f"{when:%Y-%m-%d %H:%M:%S}", "timezone": when.tzname()}
    return row(map(cells.get, _COLUMNS))


# Without the byte order mark, Excel does not read it as UTF-8.
CSV = Format((".csv",), Lines(_result_row, f"\ufeff{row(_COLUMNS)}\n", needs_recording=True))
