"""Features that were computed elsewhere, as a dataset's streams."""

import hashlib
import re
from collections import Counter
from collections.abc import Generator, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from clipsay.arrays import Array, Floats
from clipsay.datasets import Clip
from clipsay.datasets.names import NameIndex, every_name
from clipsay.errors import DatasetError, UsageError
from clipsay.features.archives import open_archive, reading
from clipsay.features.extractor import Features
from clipsay.features.reader import Parts, Watch
from clipsay.progress import track

STREAMS = ("appearance", "motion", "object")


def feature_files(options: Iterable[str]) -> dict[str, Path]:
    """From each `STREAM=PATH` of `--features`."""
    files = {}
    for option in options:
        stream, _, path = option.partition("=")
        if stream not in STREAMS or not path:
            raise UsageError(f"--features {option}: expected {'|'.join(STREAMS)}=PATH")
        if stream in files:
            raise UsageError(f"--features {option}: {stream} is given twice")
        files[stream] = Path(path).expanduser()
    return files


class StreamFile:
    def __init__(self, stream: str, path: Path) -> None:
        self.stream, self.path, self._archive = stream, path, open_archive(path)
        self._index = NameIndex(([name], name) for name in self._archive)

    def __getitem__(self, clip: Clip) -> Floats:
        """(frames, width), without the rows of zeros that pad its end."""
        with reading(f"{self.path}: {label(clip)}"):
            frames = self._as_frames(self._archive[self._entry(clip)]())
            if not np.isfinite(frames).all():
                raise ValueError("its features are not all finite")
        return frames[: np.flatnonzero(frames.any(1)).max(initial=0) + 1]

    def _entry(self, clip: Clip) -> str:
        if clip.id in self._archive:
            return clip.id
        # A clip may also be named by its own file of features.
        names = [re.sub(r"\.(np[yz]|h5|hdf5)$", "", name) for name in every_name(clip)]
        found = self._index.find(names)[1]
        if len(found) != 1:
            raise ValueError(f"could be {' or '.join(found)}" if found else "has no features")
        if clip.has_span and (not clip.id or clip.id not in clip.names):
            raise ValueError("is a part of a video, and the features are of all of it")
        return found[0]

    def _as_frames(self, array: Array) -> Floats:
        if array.dtype.kind not in "fiub" or not array.size:
            raise ValueError(f"expected numbers, found {array.shape} of {array.dtype}")
        frames = np.atleast_2d(array.squeeze()).astype(np.float32)
        if frames.ndim == 3 and self.stream == "object":  # (frames, detections, width)
            frames = frames.sum(1) / frames.any(2).sum(1, np.float32, keepdims=True).clip(1)
        if frames.ndim != 2:
            raise ValueError(f"expected (frames, width), found {array.shape}")
        return frames


class Precomputed:
    """A `Store`. A clip's streams get one length: that of its longest, or `frames` if less."""

    def __init__(self, files: Mapping[str, Path], frames: int) -> None:
        self._files = [StreamFile(stream, path) for stream, path in files.items()]
        self._frames = frames

    def __getitem__(self, clip: Clip) -> dict[str, Floats]:
        streams = {file.stream: file[clip] for file in self._files}
        count = min(self._frames, max(map(len, streams.values())))
        centres = (np.arange(count) + 0.5) / count
        return {name: rows[(centres * len(rows)).astype(int)] for name, rows in streams.items()}

    def faults(self, clips: Sequence[Clip], widths: Mapping[str, int]) -> list[str]:
        """A stream that `widths` does not name must be as wide as it is for most clips."""
        faults = []
        for file in self._files:
            found = {}
            for clip in track(clips, f"Checking {file.path}", len(clips)):
                try:
                    found[label(clip)] = file[clip].shape[1]
                except DatasetError as error:
                    faults.append(str(error))
            counts = Counter(found.values())
            usual = widths.get(file.stream) or max(counts, key=counts.__getitem__, default=0)
            faults += [
                f"{file.path}: {name}: its features have width {width}, not {usual}"
                for name, width in found.items()
                if width != usual
            ]
        return faults

    def fill(self, clips: Sequence[Clip]) -> list[str]:
        return []

    def fingerprint(self, clip: Clip) -> str:
        try:
            streams = sorted(self[clip].items())
        except DatasetError:
            return ""
        content = b"".join(name.encode() + rows.tobytes() for name, rows in streams)
        return hashlib.sha256(content).hexdigest()


class PrecomputedSource:
    """A `FeatureSource`. A clip only names an entry in the features' files: no video is opened."""

    def __init__(self, files: Mapping[str, Path], frames: int, widths: Mapping[str, int]) -> None:
        self._store, self._widths = Precomputed(files, frames), widths
        everything = (file for path in files.values() for file in [path, *sorted(path.rglob("*"))])
        # It changes with the features, so that saved captions of older ones are not kept.
        self.stamp = repr([(str(f), f.stat().st_mtime_ns) for f in everything if f.is_file()])

    def features(self, clip: Clip) -> Features:
        if faults := self._store.faults([clip], self._widths):
            raise DatasetError("; ".join(faults))
        # Features do not say how long their clip is, so its span is empty unless its row does.
        start = clip.start or 0.0
        return Features(start, clip.end or start, self._store[clip])

    def of_frames(self, *frames: object, **span: object) -> Features:
        raise UsageError("a model of precomputed features takes a clip's name, not frames")

    def parts(
        self, clips: Sequence[Clip], shots: bool | None, watch: Watch
    ) -> Generator[Parts, None, None]:
        if shots:
            raise UsageError("--features: shots and subtitles need the videos themselves")
        for clip in clips:
            try:
                yield iter([self.features(clip)])
            except DatasetError as error:
                yield iter([error])


def label(clip: Clip) -> str:
    return clip.id or str(clip.video)
