"""Videos to a training set: a clip for each shot, and a caption beside each clip."""

import json
import math
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from clipsay.arguments import checked
from clipsay.datasets import Clip
from clipsay.errors import ClipsayError, UsageError, VideoError
from clipsay.inputs import Globs, Paths, StrPath, expand, file_clip
from clipsay.outputs.clips import ClipFolder, Source, sidecar
from clipsay.outputs.lines import printable, report
from clipsay.pipeline.captioning import Options
from clipsay.progress import notice, track
from clipsay.results import Failure, Results
from clipsay.storage import cache_key, file_digest
from clipsay.video import Decoder
from clipsay.video.files import regular_file

MANIFEST = "dataset.json"
_SHORTEST, _LONGEST = 1.0, 10.0  # Seconds. Either gives way if the other is set near it.
_BATCH = 16  # Clips that wait for their captions, so that the model can take several at once.


@dataclass(frozen=True)
class TrainingClip:
    path: Path
    caption: str  # As its .txt file holds it.
    source: str  # The video that it was cut from.
    start: float  # Seconds from the start of that video.
    end: float


@dataclass(frozen=True)
class TrainingSet:
    """Of the videos that were given, with what earlier runs made of them."""

    clips: list[TrainingClip]
    too_short: int  # Shots, and ends of shots, that were left out.
    black: int  # Shots that were left out because they show nothing.
    failures: list[Failure]


class _Model(Protocol):
    signature: str

    def options(self, *, brief: bool, detail: bool, shots: bool, prefix: str) -> Options: ...

    def caption_each(
        self, inputs: Sequence[Clip | Failure], *, options: Options
    ) -> Generator[Results, None, None]: ...


@checked
def split(
    model: _Model,
    paths: Paths,
    output: StrPath,
    *,
    min_length: float | None = None,
    max_length: float | None = None,
    brief: bool = False,
    detail: bool = False,
    prefix: str = "",
    manifest: bool = False,
    start: float | None = None,
    end: float | None = None,
    videos: Path | None = None,
    exclude: Globs = (),
) -> TrainingSet:
    """Writes NAME-001.mp4 and NAME-001.txt, and so on, for the shots of each video.

    A shot under `min_length` seconds is left out, and one over `max_length` is divided.
    With `manifest`, dataset.json lists every clip in the folder, with its caption and its source.
    """
    if min_length is None:
        min_length = _SHORTEST if max_length is None else min(_SHORTEST, max_length / 2)
    if max_length is None:
        max_length = max(_LONGEST, 2 * min_length)
    if not (0 <= min_length <= max_length and max_length > 0 and min_length < math.inf):
        raise UsageError("--min-length must be from 0 to --max-length, which must be above 0")
    if output == "":
        raise UsageError("--output: the name is empty")
    options = model.options(brief=brief, detail=detail, shots=False, prefix=prefix)
    inputs = expand(paths, videos, start, end, exclude=exclude)
    failures: list[Failure] = []

    def fail(failure: Failure) -> None:
        report(failure)
        failures.append(failure)

    with ClipFolder.open(Path(output)) as folder, Decoder() as decoder:
        done: dict[str, tuple[Clip, Source]] = {}
        waiting: list[str] = []
        for item in track(inputs, "Splitting", len(inputs)):
            if isinstance(item, Failure):
                fail(item)
            elif not (item.video and folder.holds(item.video)):
                try:
                    source = _divide(item, folder, decoder, (min_length, max_length))
                    if source.name not in done:
                        done[source.name] = item, source
                        waiting += source.clips
                        _cut(item, source, folder, decoder)
                except ClipsayError as error:
                    fail(Failure.of(item, error))
            if len(waiting) >= _BATCH:
                _caption(waiting, folder, model, options, fail)
                waiting = []
        _caption(waiting, folder, model, options, fail)
        if manifest:
            _write_manifest(folder)
        clips = [c for item, source in done.values() for c in _clips(folder, source, item.video)]
    found = [source.excerpts for _, source in done.values()]
    result = TrainingSet(
        clips, sum(each.too_short for each in found), sum(each.black for each in found), failures
    )
    notice(printable(_summary(result, len(done), Path(output), min_length)))
    return result


def _divide(
    item: Clip, folder: ClipFolder, decoder: Decoder, lengths: tuple[float, float]
) -> Source:
    """Finds the video's shots, unless an earlier run did."""
    if (video := item.video) is None:
        raise VideoError(f"{item.id}: names no video file; give --videos DIR")
    status, path = regular_file(video), folder.relative(video)
    stamp = f"{status.st_size} {status.st_ino} {status.st_mtime_ns} {status.st_ctime_ns}"
    settings = repr([each and float(each) for each in (*lengths, item.start, item.end)])
    namesakes = [source for source in folder.namesakes(video) if source.row == item.id]
    known = next((source for source in namesakes if source.path == path), None)
    digest = known.digest if known and known.stamp == stamp else _digest(video)
    moved = (s for s in namesakes if s.digest == digest and not (folder.path / s.path).exists())
    known = known or next(moved, None)
    if known and (known.digest, known.settings) == (digest, settings):
        excerpts = known.excerpts
    else:
        excerpts = decoder.excerpts(video, *lengths, item.start, item.end)
    if excerpts.warning:
        notice(printable(f"clipsay: {video}: {excerpts.warning}"))
    source = Source(
        name=known.name if known else folder.free_name(video),
        path=path,
        row=item.id,
        stamp=stamp,
        digest=digest,
        settings=settings,
        excerpts=excerpts,
    )
    folder.start(source)
    return source


def _digest(video: Path) -> str:
    try:
        return file_digest(video)
    except OSError as error:
        raise VideoError(f"{video}: {str(error.strerror).lower()}") from error


def _cut(item: Clip, source: Source, folder: ClipFolder, decoder: Decoder) -> None:
    each = zip(source.clips, source.excerpts.found, strict=True)
    missing = {clip: excerpt for clip, excerpt in each if not folder.has(clip)}
    if item.video and missing:
        jobs = [(excerpt, folder.draft(n)) for n, excerpt in enumerate(missing.values())]
        for clip, draft in zip(missing, decoder.write_excerpts(item.video, jobs), strict=True):
            folder.add(draft, clip)


def _caption(
    clips: Sequence[str],
    folder: ClipFolder,
    model: _Model,
    options: Options,
    fail: Callable[[Failure], None],
) -> None:
    """Those that have no caption, or ours in another style. One that was edited stays."""
    style = cache_key(model.signature, repr(options))
    todo = [
        clip
        for clip in filter(folder.has, clips)
        if not folder.has(sidecar(clip)) or folder.style_of(sidecar(clip)) not in (style, None)
    ]
    inputs = [file_clip(folder.path / clip) for clip in todo]
    with closing(model.caption_each(inputs, options=options)) as each:
        for clip, [result] in zip(todo, each, strict=False):
            if isinstance(result, Failure):
                fail(result)
            else:
                folder.add_text(f"{result.caption}\n", sidecar(clip), style)


def _clips(folder: ClipFolder, source: Source, video: object) -> Iterator[TrainingClip]:
    for clip, excerpt in zip(source.clips, source.excerpts.found, strict=True):
        if folder.has(clip) and (text := folder.path / sidecar(clip)).is_file():
            caption = text.read_text("utf-8-sig", errors="replace").strip()
            yield TrainingClip(folder.path / clip, caption, str(video), excerpt.start, excerpt.end)


def _write_manifest(folder: ClipFolder) -> None:
    rows = [
        {
            "media_path": clip.path.name,
            "caption": clip.caption,
            "source": clip.source,
            "source_start": round(clip.start, 3),
            "source_end": round(clip.end, 3),
        }
        for source in folder.sources.values()
        for clip in _clips(folder, source, source.path)
    ]
    folder.add_text(json.dumps(rows, indent=2) + "\n", MANIFEST)


def _summary(result: TrainingSet, videos: int, output: Path, shortest: float) -> str:
    def some(count: int, thing: str) -> str:
        return f"{count} {thing}{'s' * (count != 1)}"

    black = f", and {some(result.black, 'black shot')}" if result.black else ""
    return (
        f"{output}: {some(len(result.clips), 'clip')} from {some(videos, 'video')}. "
        f"Left out {some(result.too_short, 'shot')} shorter than {shortest:g} s{black}."
    )
