"""A folder as a dataset, in the layouts that video generators are trained on."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from clipsay.datasets.clip import Clip
from clipsay.datasets.columns import Record
from clipsay.datasets.messages import counted, opened
from clipsay.datasets.names import composed, stem
from clipsay.datasets.records import clean_caption
from clipsay.datasets.videos import files_under
from clipsay.errors import DatasetError
from clipsay.progress import notice

_TABLES = [
    f"{name}.{kind}" for name in ("metadata", "dataset") for kind in ("jsonl", "json", "csv")
]
_CAPTION_LISTS = ("prompt.txt", "prompts.txt", "caption.txt", "captions.txt")
_VIDEO_LISTS = ("videos.txt", "video.txt", "video_paths.txt")


def read_folder(folder: Path) -> list[Clip] | Path:
    """The clips that `NAME.txt` sidecars describe, or else the file that lists the folder's."""
    videos, others = files_under(folder)
    texts = sorted(path for path in others if path.suffix.lower() == ".txt")
    if sidecars := _sidecars(videos, texts):
        return _described(folder, {video: sidecars.get(video) for video in videos}, texts)
    lists = sorted(text for text in texts if text.parent == folder and _video_list(text))
    at_top = {path.name.lower(): path for path in others if path.parent == folder}
    if listings := [*filter(None, map(at_top.get, _TABLES)), *lists]:
        return listings[0]
    if texts and not videos:  # As `caption --format text --output DIR` leaves them.
        clips = _described(folder, {text.with_suffix(""): text for text in texts}, texts)
        return [Clip(clip.id, clip.captions) for clip in clips]
    raise DatasetError(
        f"{folder}: holds no captions; expected NAME.txt beside each video, "
        "a metadata.csv or dataset.json, or prompt.txt with videos.txt"
    )


def listed_records(path: Path, text: str) -> Iterator[Record] | None:
    """A caption a line, if a file beside `path` lists their videos in the same order."""
    if (listing := _video_list(path)) is None:
        return None
    with opened(listing) as listed:
        videos, captions = _lines(listed), _lines(text)
    if {stem(line.split()[0]) for line in captions} == set(map(stem, videos)):
        return None  # Each line names its own clip.
    if len(captions) != len(videos):
        raise DatasetError(
            f"{len(captions)} captions for the {len(videos)} videos in {listing.name}; "
            "each video needs one, on a line of its own"
        )
    return (
        Record(f"caption {number}", {"video": video}, [caption])
        for number, (video, caption) in enumerate(zip(videos, captions, strict=True), 1)
    )


def _video_list(captions: Path) -> Path | None:
    names: Sequence[str] = _VIDEO_LISTS if captions.name in _CAPTION_LISTS else ()
    if captions.name.endswith("_captions.txt"):  # As LTX-Video-Trainer's captioner names the two.
        names = (captions.name.removesuffix("captions.txt") + "paths.txt",)
    return next(filter(Path.is_file, map(captions.with_name, names)), None)


def _lines(text: str) -> list[str]:
    return [line for line in map(str.strip, text.split("\n")) if line]


def _sidecars(videos: Sequence[Path], texts: Sequence[Path]) -> dict[Path, Path]:
    """`NAME.EXT.txt`, else `NAME.txt`, else one that Windows and macOS would take for it."""

    def exactly(path: Path) -> str:
        return composed(str(path))

    def loosely(path: Path) -> str:
        return exactly(path).casefold()

    sidecars: dict[Path, Path] = {}
    for spelt in (exactly, loosely):
        taken = set(sidecars.values())
        named = {spelt(text.with_suffix("")): text for text in texts if text not in taken}
        for video in videos:
            if text := named.get(spelt(video)) or named.get(spelt(video.with_suffix(""))):
                sidecars.setdefault(video, text)
    return sidecars


def _described(
    folder: Path, sidecars: dict[Path, Path | None], texts: Sequence[Path]
) -> list[Clip]:
    def name(path: Path) -> str:
        return composed(path.relative_to(folder).as_posix())

    captions = {text: _caption(text) for text in sidecars.values() if text}
    for noun, fault, paths in [
        ("sidecar", "with no text", [text for text, caption in captions.items() if not caption]),
        ("sidecar", "with no video", [text for text in texts if text not in captions]),
        ("video", "with no sidecar", [video for video, text in sidecars.items() if not text]),
    ]:
        if paths:
            notice(f"clipsay: {folder}: {counted(list(map(name, paths)), noun, fault)}")
    return [
        Clip(name(video), (captions[text],) if text else (), video)
        for video, text in sidecars.items()
    ]


def _caption(sidecar: Path) -> str:
    """The whole file is one caption, as the trainers read it."""
    with opened(sidecar) as text:
        return clean_caption(" ".join(text.split()))
