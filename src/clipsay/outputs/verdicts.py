"""A checked caption for a person to read."""

from clipsay.checking.places import word_places
from clipsay.outputs.lines import printable
from clipsay.results import Caption

DOUBTFUL_BELOW = 0.5


def verdict_lines(checked: Caption, named: bool, colour: bool) -> list[str]:
    """The caption, then a line for each word. Doubtful words are marked, with or without colour."""

    def marked(text: str) -> str:
        return f"\x1b[1;31m[{text}?]\x1b[0m" if colour else f"[{text}?]"

    text, at, rows = "", 0, []
    width = max(len(word.word) for word in checked.words)
    for (start, end), word in word_places(checked.caption, checked.words).items():
        doubtful = (word.support or 0) < DOUBTFUL_BELOW
        text += printable(checked.caption[at:start])
        text += marked(word.word) if doubtful else word.word
        at = end
        remark = "  doubtful" if doubtful else ""
        rows.append(f"  {word.word:<{width}}  {word.support:.2f}  at {word.time:.1f} s{remark}")
    name = f"{printable(checked.id or checked.video or '')}: " if named else ""
    return [
        f"{name}{text}{printable(checked.caption[at:])}  (support {checked.support:.2f})",
        *rows,
    ]
