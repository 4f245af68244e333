"""A folder of clips and their captions, and the journal that says which of its files are ours."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from clipsay.errors import ClipsayError, UsageError
from clipsay.outputs.journal import Journal, folded, locked, relative
from clipsay.storage import file_digest, writing
from clipsay.video.footage import Excerpts

_PREFIX = ".clipsay-split"


class Source(BaseModel, frozen=True):
    """A video, and how it was divided."""

    name: str  # That its clips start with.
    path: str  # From the folder, so that both can move together.
    row: str  # Its id, if a dataset named it.
    stamp: str  # Of the file's status; while that stays, it is not read again.
    digest: str
    settings: str
    excerpts: Excerpts

    @property
    def clips(self) -> list[str]:
        """Their file names, which sort in order."""
        digits = max(len(str(total := len(self.excerpts.found))), 3)
        return [f"{self.name}-{number:0{digits}}.mp4" for number in range(1, total + 1)]


class _Written(BaseModel, frozen=True):
    file: str
    digest: str
    style: str  # Of a caption.


_ENTRY = TypeAdapter[Source | _Written](Source | _Written)


def sidecar(clip: str) -> str:
    return clip.removesuffix(".mp4") + ".txt"


class ClipFolder:
    """A file is noted before it gets its name, so that a kill leaves none unaccounted for."""

    def __init__(self, path: Path) -> None:
        self.path, self._journal = path, Journal(path / f"{_PREFIX}.jsonl", _ENTRY.validate_python)
        self.sources: dict[str, Source] = {}  # By `folded` name.
        self._styles: dict[str, dict[str, str]] = defaultdict(dict)  # By file, then by digest.
        self._by_file_name: dict[str, set[str]] = defaultdict(set)
        for entry in self._journal.read():
            self._learn(entry)

    @classmethod
    @contextmanager
    def open(cls, path: Path) -> Iterator["ClipFolder"]:
        if path.exists() and not path.is_dir():
            raise UsageError(f"{path}: --output must be a folder")
        with locked(path, path / f"{_PREFIX}.lock"):
            try:
                yield cls(path)
            finally:
                for draft in path.glob(f"{_PREFIX}.*.part"):
                    draft.unlink()

    def relative(self, video: Path) -> str:
        return str(relative(video.resolve(), self.path.resolve()))

    def namesakes(self, video: Path) -> list[Source]:
        """The videos that were split here, and whose file had this one's name."""
        return [self.sources[name] for name in sorted(self._by_file_name[video.resolve().name])]

    def free_name(self, video: Path) -> str:
        """The video's own, or if another video has that, one with its folder or its extension."""
        stem, kind = video.stem, video.suffix.lower().lstrip(".")
        names = [stem, f"{video.absolute().parent.name}-{stem}", f"{stem}-{kind}"]
        if (holder := self.sources.get(folded(stem))) and (
            Path(holder.path).parent == Path(self.relative(video)).parent
        ):
            del names[1]
        numbered = (f"{stem}-{kind}-{number}" for number in count(2))
        return next(name for name in chain(names, numbered) if folded(name) not in self.sources)

    def holds(self, video: Path) -> bool:
        """Whether this is one of our clips, which is no input even if it lies among them."""
        return video.name in self._styles and self.relative(video) == video.name

    def has(self, file: str) -> bool:
        return os.path.lexists(self.path / file)

    def style_of(self, file: str) -> str | None:
        """None unless the file is exactly as we wrote it."""
        if file not in self._styles or not (self.path / file).is_file():
            return None
        return self._styles[file].get(file_digest(self.path / file))

    def start(self, source: Source) -> None:
        """Removes the clips of an earlier division of it. Refuses if any file would be lost."""
        earlier = self.sources.get(folded(source.name))
        if earlier and (earlier.digest, earlier.excerpts) == (source.digest, source.excerpts):
            stale = []
            in_the_way = [f for f in _files(source) if self.has(f) and f not in self._styles]
        else:
            files = dict.fromkeys([*(_files(earlier) if earlier else ()), *_files(source)])
            stale = [file for file in files if self.has(file)]
            in_the_way = [file for file in stale if self.style_of(file) is None]
        if in_the_way:
            raise self.refusal(in_the_way[0])
        with writing(self.path):
            for file in stale:
                (self.path / file).unlink()
        if source != earlier:
            self._note(source)

    def refusal(self, file: str) -> ClipsayError:
        cause = "it was edited" if file in self._styles else "clipsay did not write it"
        return ClipsayError(f"{self.path / file}: left alone: {cause}; move it, or the output")

    def draft(self, number: int) -> Path:
        return self.path / f"{_PREFIX}.{number}.part"

    def add(self, draft: Path, file: str, style: str = "") -> None:
        if self.has(file) and self.style_of(file) is None:
            raise self.refusal(file)
        self._note(_Written(file=file, digest=file_digest(draft), style=style))
        with writing(self.path / file):
            draft.replace(self.path / file)

    def add_text(self, text: str, file: str, style: str = "") -> None:
        draft = self.path / f"{_PREFIX}.text.part"
        with writing(self.path / file):
            draft.write_bytes(text.encode(errors="replace"))
        self.add(draft, file, style)

    def _note(self, entry: Source | _Written) -> None:
        with writing(self._journal.path):
            self._journal.add(entry.model_dump())
        self._learn(entry)

    def _learn(self, entry: Source | _Written) -> None:
        if isinstance(entry, _Written):
            self._styles[entry.file][entry.digest] = entry.style
        elif Path(entry.name).name == entry.name:  # A journal names nothing outside its folder.
            self.sources[folded(entry.name)] = entry
            self._by_file_name[Path(entry.path).name].add(folded(entry.name))


def _files(source: Source) -> list[str]:
    return [file for clip in source.clips for file in (clip, sidecar(clip))]
