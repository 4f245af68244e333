"""The videos under a folder."""

from collections.abc import Iterator
from pathlib import Path

from clipsay.errors import VideoError

_EXTENSIONS = (
    ".3g2 .3gp .asf .avi .divx .dv .f4v .flv .gif .h264 .h265 .hevc .m2t .m2ts .m2v .m4v .mkv .mov "
    ".mp4 .mpeg .mpg .mts .mxf .ogv .qt .rm .rmvb .ts .vob .webm .wmv .y4m"
)


def find_videos(folder: str | Path) -> Iterator[Path]:
    """Sorted and recursive, without hidden files. Links are followed, to each folder once."""
    root = Path(folder)
    try:
        entries = sorted(root.iterdir())
    except OSError as error:
        raise VideoError(f"{root}: {(error.strerror or str(error)).lower()}") from error
    return _walk(entries, root.resolve(), set())


def _walk(entries: list[Path], root: Path, seen: set[Path]) -> Iterator[Path]:
    for entry in entries:
        if entry.name.startswith("."):
            continue
        try:
            inside = _contents(entry, root, seen) if entry.is_dir() else None
        except OSError:
            yield entry  # reading it then fails by name; skipping it would lose videos in silence
            continue
        if inside is not None:
            yield from _walk(inside, root, seen)
        elif entry.suffix.lower() in _EXTENSIONS.split():
            yield entry


def _contents(folder: Path, root: Path, seen: set[Path]) -> list[Path]:
    real = folder.resolve()
    # What lies under the root is listed by its own name, and what lies above it was not asked for.
    leads_back = folder.is_symlink() and (real.is_relative_to(root) or root.is_relative_to(real))
    if leads_back or real in seen:
        return []
    seen.add(real)
    return sorted(folder.iterdir())
