"""A video's tag as a line to read, or as a spreadsheet's row."""

import csv
import io

from clipsay.outputs.lines import printable, span
from clipsay.results import Tag

HEADER = "video,label,support,spans"


def tag_line(tag: Tag) -> str:
    when = ", ".join(f"[{span(*each)}]" for each in tag.spans) or "not seen"
    return f"{printable(tag.id or tag.video)}: {printable(tag.label)}  {tag.support:.2f}  {when}"


def tag_row(tag: Tag) -> str:
    # With "to", since a spreadsheet takes "2-7" for a date.
    spans = "; ".join(f"{start} to {end}" for start, end in tag.spans)
    cells = [_as_text(tag.id or tag.video), _as_text(tag.label), tag.support, spans]
    csv.writer(row := io.StringIO(), lineterminator="").writerow(cells)
    return row.getvalue()


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that begins as a formula does."""
    return f"'{printable(cell)}" if cell.lstrip()[:1] in "=+-@" else printable(cell)
