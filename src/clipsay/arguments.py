"""What the public calls' arguments must be, so that a wrong one is told what was expected."""

import inspect
import os
import reprlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import wraps
from numbers import Integral, Real
from typing import Any, ParamSpec, TypeGuard, TypeVar

import numpy as np

from clipsay.datasets import Clip
from clipsay.errors import UsageError
from clipsay.results import Caption

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def is_path(value: object) -> TypeGuard[str | os.PathLike[str]]:
    name = os.fspath(value) if isinstance(value, os.PathLike) else value
    return isinstance(name, str) and "\0" not in name


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _is_whole(value: object) -> bool:
    return isinstance(value, Integral) and _is_number(value)


def _is_video(value: object) -> bool:
    if isinstance(value, str | os.PathLike):
        return is_path(value) and value != ""
    if isinstance(value, list | tuple):
        return not any(map(is_path, value))
    is_frames = isinstance(value, Iterable) and not isinstance(value, Mapping)
    return is_frames or hasattr(value, "read")


def _is_dataset(value: object) -> bool:
    return is_path(value) or (isinstance(value, Sequence) and _all(value, Clip))


def _is_captions(value: object) -> bool:
    return is_path(value) or (isinstance(value, Iterable) and not isinstance(value, str | bytes))


def _is_features(value: object) -> bool:
    return isinstance(value, Mapping) and all(map(is_path, value.values()))


def _all(values: object, kind: type) -> bool:
    """An iterator passes unread, since reading would use it up."""
    if isinstance(values, Collection):
        return all(isinstance(each, kind) for each in values)
    return isinstance(values, Iterable)


_Test = Callable[[Any], bool]
# A name means the same in every call. `paths` and `exclude` are checked as they are read.
_KINDS: list[tuple[str, str, _Test]] = [
    ("model", "what load_model() gives", lambda value: hasattr(value, "caption_each")),
    ("video", "one video: a path, bytes, an open file or RGB frames", _is_video),
    ("caption", "a string or a Caption", lambda value: isinstance(value, str | Caption)),
    ("labels metrics names", "strings, as ['a', 'b']", lambda value: _all(value, str)),
    ("dataset", "the path of a dataset", _is_dataset),
    ("predictions references against corpus", "a path, or a mapping or list", _is_captions),
    ("output folder videos ids val vectors", "a path", is_path),
    ("features", "a path for each stream, as {'motion': 'a.h5'}", _is_features),
    ("text prefix format ray device precision", "a string", lambda value: isinstance(value, str)),
    ("split val_split", "a split's name, or a file of ids", is_path),
    (
        "brief detail shots merge manifest cache subset",
        "True or False",
        lambda value: isinstance(value, int | np.bool_),
    ),
    ("start end min_length max_length", "a number of seconds", _is_number),
    ("fps", "a number of frames a second", _is_number),
    ("top per_video", "a whole number", _is_whole),
    ("seed", "a whole number, 0 or more", lambda value: _is_whole(value) and value >= 0),
    ("beam", "a whole number, 1 or more", lambda value: _is_whole(value) and value >= 1),
]
_EXPECTED = {name: (what, test) for names, what, test in _KINDS for name in names.split()}


def checked(call: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Raises UsageError for a missing, unknown or wrong argument, before any work is done."""
    signature = inspect.signature(call)
    parameters = signature.parameters

    @wraps(call)
    def checking(*positional: Arguments.args, **named: Arguments.kwargs) -> Result:
        try:
            given = signature.bind(*positional, **named).arguments
        except TypeError as error:
            takes = ", ".join(name for name in parameters if name != "self")
            raise UsageError(f"{call.__name__}: {error}; it takes {takes}") from None
        for name, value in given.items():
            if name in _EXPECTED and value is not parameters[name].default:
                what, test = _EXPECTED[name]
                if not test(value):
                    raise UsageError(f"{name}: expected {what}, not {reprlib.repr(value)}")
        return call(*positional, **named)

    return checking
