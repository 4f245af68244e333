"""The names of subtitle files in a folder that mirrors the videos' tree."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from clipsay.errors import UsageError


def mirrored(videos: Sequence[Path], paths: Sequence[Path], suffix: str) -> list[Path]:
    """Relative names for the `videos` found at `paths`. Several folders each keep their own name.

    Players look for `a.srt` beside `a.mp4`. Only if there is also an `a.mov` is it `a.mp4.srt`.
    """
    folders = {path for path in paths if path.is_dir()}

    def place(video: Path) -> Path:
        folder = next((parent for parent in reversed(video.parents) if parent in folders), None)
        if folder is None:
            return Path(video.name)
        return Path(folder.resolve().name if len(folders) > 1 else "", video.relative_to(folder))

    places = {video: place(video) for video in videos}
    stems = Counter(_folded(place.with_suffix("")) for place in places.values())
    names: dict[Path, Path] = {}
    owners: dict[str, Path] = {}
    for video, at in places.items():
        stem = at if stems[_folded(at.with_suffix(""))] > 1 else at.with_suffix("")
        names[video] = name = Path(f"{stem}{suffix}")
        if (owner := owners.setdefault(_folded(name), video)) != video:
            raise UsageError(f"{owner} and {video} would share {name}; name a folder above both")
    return [names[video] for video in videos]


def _folded(path: Path) -> str:
    """Many drives do not tell the letter cases apart."""
    return str(path).casefold()
