"""What an output format is, and the table of them.

To add one, write a module that defines a `Format`, and give it a line in `FORMATS`. `--format`,
the choice by extension, output folders and resuming all follow from that line. `lines.py` has the
simplest formats.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pkgutil import resolve_name

from clipsay.errors import UsageError
from clipsay.results import Caption, Failure

# By name, so that `clipsay --help` imports none of them.
FORMATS = {
    "text": "clipsay.outputs.lines:TEXT",
    "jsonl": "clipsay.outputs.lines:JSON_LINES",
    "json": "clipsay.outputs.lines:JSON",
    "csv": "clipsay.outputs.spreadsheet:CSV",
    "xmp": "clipsay.outputs.xmp:XMP",
    "srt": "clipsay.outputs.subtitles:SUBRIP",
    "vtt": "clipsay.outputs.subtitles:WEBVTT",
}


@dataclass(frozen=True)
class Context:
    """What a line may say besides its result."""

    named: bool  # The run is of a folder or of several videos, so a line must say which.
    # Only for a format that `needs_recording`, and only if the file tells.
    length: float | None = None  # Of the whole video, in seconds.
    recorded: datetime | None = None


@dataclass(frozen=True)
class Lines:
    """One file for a whole run, with a line for each result."""

    line: Callable[[Caption | Failure, Context], str | None]  # With no line break. None is no line.
    head: str = ""  # Whole lines, above the first result.
    separator: str = ""  # Ends each result's line but the last.
    tail: str = ""  # Whole lines, below the last result.
    needs_recording: bool = False

    def piece(self, line: str, is_first: bool) -> str:
        """What a line adds to the file. With a separator, only the next one can end it."""
        if not self.separator:
            return f"{line}\n"
        return line if is_first else f"{self.separator}\n{line}"

    def ending(self, is_empty: bool) -> str:
        return f"\n{self.tail}" if self.separator and not is_empty else self.tail


@dataclass(frozen=True)
class Sidecar:
    """A file for each video."""

    pieces: Callable[[Iterable[Caption]], Iterable[str]]  # Its text, as the captions come.
    shots: bool | None = None  # The default of `--shots`.
    keeps_extension: bool = False  # It is named NAME.EXT.SUFFIX, not NAME.SUFFIX.
    second_suffix: str | None = None  # Is used when someone else's file has the first.
    # If other programs write the file too: puts the captions into it, or raises ValueError.
    merge: Callable[[Sequence[Caption], bytes], str] | None = None


@dataclass(frozen=True)
class Format:
    """It has `lines`, a `sidecar` or both. With both, an output folder gets the sidecars."""

    suffixes: tuple[str, ...]  # Of an output's name that chooses it. Sidecars take the first.
    lines: Lines | None = None
    sidecar: Sidecar | None = None


def format_named(name: str) -> Format:
    if name not in FORMATS:
        raise UsageError(f"--format: expected one of {', '.join(FORMATS)}, not {name!r}")
    format: Format = resolve_name(FORMATS[name])
    return format


def names_by_suffix() -> dict[str, str]:
    return {suffix: name for name in FORMATS for suffix in format_named(name).suffixes}
