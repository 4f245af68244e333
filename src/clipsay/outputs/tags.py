"""A video's tag as a line to read, or as a spreadsheet's row."""

from clipsay.outputs.lines import printable, span
from clipsay.outputs.spreadsheet import row
from clipsay.results import Tag

HEADER = "video,label,support,spans"


def tag_line(tag: Tag) -> str:
    when = ", ".join(f"[{span(*each)}]" for each in tag.spans) or "not seen"
    return f"{printable(tag.id or tag.video)}: {printable(tag.label)}  {tag.support:.2f}  {when}"


def tag_row(tag: Tag) -> str:
    # With "to", since a spreadsheet takes "2-7" for a date.
    spans = "; ".join(f"{start} to {end}" for start, end in tag.spans)
    return row([tag.id or tag.video, tag.label, tag.support, spans])
