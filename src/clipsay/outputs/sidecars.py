"""A file for each video, in a folder that mirrors the videos' tree."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from clipsay.errors import ClipsayError, UsageError
from clipsay.outputs.formats import Context, Sidecar
from clipsay.outputs.journal import folded
from clipsay.outputs.receipts import JOURNAL, Receipt, Task, hasher, journal_at
from clipsay.results import Caption, Failure, Results
from clipsay.storage import atomic, writing

# Why a file is not ours to replace.
_FOREIGN = "nothing shows that clipsay wrote it"
_EDITED = "it has changed since clipsay wrote it"


class SidecarError(UsageError):
    """One video's file may not or cannot be written. Other videos' files still can."""


@contextmanager
def _touching(path: Path) -> Iterator[None]:
    try:
        with writing(path):
            yield
    except ClipsayError as error:
        raise SidecarError(str(error)) from error


class SidecarFiles:
    """Each file is written whole. Runs may share a folder, and so its journal."""

    def __init__(self, paths: dict[str, Path], kind: Sidecar, run: Receipt, chosen: bool) -> None:
        """`paths` is by source. One that the user has `chosen` may pass to another video."""
        self._paths, self._kind, self._run, self._chosen = paths, kind, run, chosen
        self._folder = lru_cache(16)(_Folder)

    def has(self, task: Task) -> bool:
        """Raises SidecarError if the task's file is someone else's."""
        if task.source not in self._paths:
            return False
        _, earlier = self._place(task)
        return earlier is not None and earlier.is_finished(self._run.style, task.stamp)

    def write(self, task: Task, results: Results, context: Context) -> None:
        """What an interrupted video has given is written too, unless an earlier run got further."""
        captions, failed = [], False
        try:
            for result in results:
                if isinstance(result, Caption):
                    captions.append(result)
                failed |= isinstance(result, Failure)
        except BaseException:
            with suppress(SidecarError):
                self._save(task, captions, None)
            raise
        self._save(task, captions, None if failed else task.stamp or "")

    def close(self) -> None:
        pass

    def _save(self, task: Task, captions: list[Caption], stamp: str | None) -> None:
        if not captions:
            return
        path, earlier = self._place(task)  # Much may have happened to it since the run began.
        receipt = self._run.of(task)._replace(stamp=stamp, captions=len(captions), name=path.name)
        got_as_far = stamp is not None or (earlier and earlier.progress <= receipt.progress)
        if path.exists() and not got_as_far:
            return
        with _touching(path):
            data = self._text(path, captions).encode()
            if path.exists() and not os.access(path, os.W_OK):
                raise PermissionError("it is read-only")
            with atomic(Path(os.path.realpath(path))) as draft:
                draft.write_bytes(data)
                receipt = receipt._replace(digest=hasher(path.name, data).hexdigest())
                self._folder(path.parent).journal.add(receipt)

    def _text(self, path: Path, captions: list[Caption]) -> str:
        if self._kind.merge is None:
            return "".join(self._kind.pieces(captions))
        # A new NAME.EXT.xmp hides NAME.xmp from photo libraries, so it starts as a copy of that.
        plain = path.with_suffix("").with_suffix(path.suffix)
        existing = next(filter(Path.is_file, [path] if self._chosen else [path, plain]), None)
        try:
            return self._kind.merge(captions, existing.read_bytes() if existing else b"")
        except ValueError as error:
            raise SidecarError(f"{existing}: left alone: {error}") from error

    def _place(self, task: Task) -> tuple[Path, Receipt | None]:
        """Where the task's file goes, with the receipt for what it has there already."""
        path = self._paths[task.source]
        with _touching(path):
            folder = self._folder(path.parent)
            found = folder.examine(path, task)
            if not self._chosen and (suffix := self._kind.second_suffix):
                at_second = folder.examine(second := path.with_suffix(suffix), task)
                if found == _FOREIGN or _is_of(at_second, task):
                    path, found = second, at_second
        if isinstance(found, str) and not self._kind.merge:
            raise SidecarError(f"{path}: left alone: {found}")
        if not isinstance(found, Receipt):
            return path, None
        if _is_of(found, task):
            return path, found
        if found.stamp and not self._chosen:
            raise SidecarError(f"{path}: left alone: it holds another video's captions")
        return path, None


class _Folder:
    """What a folder's journal says of the files in it."""

    def __init__(self, path: Path) -> None:
        self.journal = journal_at(path / JOURNAL)
        self._by_digest: dict[str, Receipt] = {}
        self._names = defaultdict[str | None, set[str]](set)  # Of the files written, by stamp.
        self._spellings = defaultdict[str, set[str]](set)  # The same, by `folded` name.

    def examine(self, path: Path, task: Task) -> Receipt | str | None:
        """The file's receipt, or else why it is not ours. None if it is missing or empty."""
        if not path.exists():
            return None
        if not path.is_file():
            raise FileExistsError("it is not a file")
        if not (data := path.read_bytes()):
            return None
        for receipt in self.journal.read():
            self._by_digest[receipt.digest] = receipt
            if receipt.stamp:
                self._names[receipt.stamp].add(receipt.name)
                self._spellings[folded(receipt.name)].add(receipt.name)
        names = self._names[task.stamp]  # It may have been renamed. Those of 0.1.0 are all "".
        for name in [path.name, *names, *self._spellings[folded(path.name)]]:
            if known := self._by_digest.get(hasher(name, data).hexdigest()):
                return known
        return _EDITED if names & {path.name, ""} else _FOREIGN


def _is_of(found: Receipt | str | None, task: Task) -> bool:
    """A video that was moved or copied with its archive keeps its stamp."""
    return isinstance(found, Receipt) and (
        found.source == task.source
        or (task.stamp is not None and found.stamp == task.stamp)
        or not set(task.aliases).isdisjoint(found.valid_aliases())
    )


def mirrored(
    videos: Sequence[Path], paths: Sequence[Path], suffix: str, keep_extension: bool = False
) -> list[Path]:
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
    stems = Counter(folded(place.with_suffix("")) for place in places.values())
    names: dict[Path, Path] = {}
    owners: dict[Path, Path] = {}
    for video, at in places.items():
        stem = at if keep_extension or stems[folded(at.with_suffix(""))] > 1 else at.with_suffix("")
        names[video] = name = Path(f"{stem}{suffix}")
        if (owner := owners.setdefault(name, video)) != video:
            raise UsageError(f"{owner} and {video} would share {name}; name a folder above both")
    return [names[video] for video in videos]
