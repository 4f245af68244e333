"""The layouts in which researchers share features, each as named arrays that are read on demand."""

import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, is_zipfile

import numpy as np

from clipsay.arrays import Array
from clipsay.datasets.messages import opened
from clipsay.errors import DatasetError

Archive = dict[str, Callable[[], Array]]

_SUFFIXES = (".npy", ".npz", ".h5", ".hdf5")
_ID_TABLES = ("ids", "video_ids", "vids", "names")


def open_archive(path: Path) -> Archive:
    """A folder with a file for each clip, or one file with an entry or a row for each."""
    with reading(path):
        if path.is_dir():
            files = sorted(file for file in path.rglob("[!.]*") if file.suffix.lower() in _SUFFIXES)
            archive: Archive = {
                str(file.relative_to(path).with_suffix("")): partial(_whole, file) for file in files
            }
        elif isinstance(content := _open(path), np.ndarray):
            archive = _from_array(path, content)
        else:
            archive = _from_entries(content)
        if not archive:
            raise ValueError("holds no features")
    return archive


@contextmanager
def reading(place: object) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, EOFError, BadZipFile, zlib.error) as error:
        cause = getattr(error, "strerror", None) or str(error)
        if "pickle" in cause or "Python objects" in cause:
            cause = "is not plain arrays in HDF5, .npy or .npz; pickled objects are never loaded"
        raise DatasetError(f"{place}: {cause}") from error


def _open(path: Path) -> Any:
    import h5py

    if h5py.is_hdf5(path):
        return h5py.File(path, "r")
    return np.load(path, mmap_mode=None if is_zipfile(path) else "r", allow_pickle=False)


def _whole(path: Path) -> Array:
    return _only_array(_open(path))


def _only_array(entry: Any) -> Array:
    """Looks inside a group of one, such as ActivityNet's `v_name/c3d_features`."""
    while isinstance(entry, Mapping):
        if len(entry) != 1:
            raise ValueError(f"expected one array, found {', '.join(entry) or 'none'}")
        [entry] = entry.values()
    return np.array(entry)


def _from_array(path: Path, array: Array) -> Archive:
    if (listing := path.with_suffix(".txt")).is_file():
        with opened(listing) as text:
            names = [line.strip() for line in text.splitlines() if line.strip()]
        # Mapped afresh for each row, or the whole file would come to count as memory in use.
        return _rows(names, len(array), lambda row: _open(path)[row])
    if array.squeeze().ndim > 2:
        raise ValueError(f"has no clip names; list them, one a line, in {listing.name}")
    return {path.stem: partial(_whole, path)}


def _from_entries(entries: Mapping[str, Any]) -> Archive:
    table = next((name for name in _ID_TABLES if name in entries), None)
    if table is None:
        return {name: partial(_entry, entries, name) for name in entries}
    others = [name for name in entries if name != table]
    if len(others) != 1:
        raise ValueError(f"expected one array beside {table}, found {', '.join(others) or 'none'}")
    stack = entries[others[0]]
    names = [n.decode() if isinstance(n, bytes) else str(n) for n in entries[table][()]]
    return _rows(names, len(stack), stack.__getitem__)


def _entry(entries: Mapping[str, Any], name: str) -> Array:
    return _only_array(entries[name])


def _rows(names: list[str], count: int, read: Callable[[int], Array]) -> Archive:
    if not count == len(names) == len(set(names)):
        raise ValueError(f"has {count} rows, and needs as many names, all different")
    return {name: partial(read, row) for row, name in enumerate(names)}
